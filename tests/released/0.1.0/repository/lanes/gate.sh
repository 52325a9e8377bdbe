#!/bin/sh
exec forkprobe audit
