"""Claude, on its own API, Amazon Bedrock and Google Vertex AI."""
