"""Gets replies from a language model: the client, its wire format and the reply cache."""
