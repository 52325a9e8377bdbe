"""The digest that ties a run or a sign-off to the files that were probed."""
