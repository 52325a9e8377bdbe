WORDS=prod
