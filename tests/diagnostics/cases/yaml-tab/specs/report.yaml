tasks:
	send: {bash: send}
