send
