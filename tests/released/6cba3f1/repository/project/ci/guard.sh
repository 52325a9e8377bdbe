#!/bin/sh
. "$(dirname "$0")/words.sh"
