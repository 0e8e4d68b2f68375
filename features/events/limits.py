"""How large a record may be. Each limit is well above what a real post needs."""

RECORD_BYTES = 2 << 20  # an X v2 page of 500 posts is about 1.5 MB
IDENTIFY_BYTES = 32 << 20  # a larger record is not even parsed for its id
TEXT_CHARACTERS = 100_000
ID_CHARACTERS = 512
MENTIONS = 200  # the store counts a post's edges in one byte
MENTIONS_IN_RECORD = 5_000
PASSED_BYTES = 64 << 10  # `metadata`, and the kept fields, each as JSON
COUNT = 1e12  # a larger count in a profile is unknown
CLOCK_SKEW_SECONDS = 300  # a time further ahead of the record's arrival is not believed
