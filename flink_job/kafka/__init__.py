"""Addresses, client settings, topics and replay: all that speaks to Kafka without Flink."""
