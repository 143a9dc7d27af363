"""Any endpoint that speaks OpenAI's API: a provider, a gateway or a server of your own."""
