"""The moderator, Kafka input and output, the Faust app and its metrics."""
