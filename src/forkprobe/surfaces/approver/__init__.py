"""Stands between the build and the lane's approver, to record each request and answer."""
