HOSTS = []
