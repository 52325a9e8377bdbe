#!/bin/sh
. ci/words.sh
