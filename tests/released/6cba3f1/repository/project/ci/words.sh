words=prod
