"""What the engines share that call something outside this process: a provider or an application."""
