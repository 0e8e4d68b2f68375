"""Authors' state in Redis. Only `connection` and `store` import the Redis client."""
