#!/bin/sh
# ScriptBot's hook: the event name is the argument, and the envelope on stdin is already canonical.
exec "${MAINSTAY_BIN:-mainstay}" hooks feed --source scriptbot --event "$1"
