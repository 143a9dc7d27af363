"""What every engine shares whose answers come from outside this process."""
