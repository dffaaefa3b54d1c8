#!/bin/sh
# Passes on an envelope as it is. If the agent's hooks send something else, translate it here.
exec "${MAINSTAY_BIN:-mainstay}" hooks feed --source @KIND@ --event "${1:?give the name of the event}"
