#!/bin/sh
claude -p /review
