// The daemon's limits, under the names that plugins import.

const KIB = 1024;
const MIB = 1024 * KIB;

export const HAPPY_PLUGIN_DEFAULT_COMMAND_TIMEOUT_MS = 30_000;
export const HAPPY_PLUGIN_MAX_COMMAND_TIMEOUT_MS = 300_000;
/** Of stdout, and of stderr. */
export const HAPPY_PLUGIN_MAX_COMMAND_OUTPUT_BYTES = MIB;
export const HAPPY_PLUGIN_MAX_FILE_BYTES = MIB;

export const HAPPY_PLUGIN_MAX_APPS = 8;
export const HAPPY_PLUGIN_MAX_APP_BYTES = MIB;
export const HAPPY_PLUGIN_MAX_APP_RESOURCES = 64;
export const HAPPY_PLUGIN_MAX_RESOURCE_BYTES = 256 * KIB;

export const HAPPY_PLUGIN_MAX_STORAGE_BYTES = 5 * MIB;
export const HAPPY_PLUGIN_MAX_STORAGE_KEYS = 1024;
export const HAPPY_PLUGIN_MAX_STORAGE_VALUE_BYTES = 64 * KIB;

export const HAPPY_PLUGIN_MAX_ICON_BYTES = 4 * MIB;
export const HAPPY_PLUGIN_MAX_ICON_DIMENSION = 2048;
/** Of `plugins.list()`. */
export const HAPPY_PLUGIN_MAX_LIST_ITEMS = 64;
export const HAPPY_PLUGIN_MAX_SYSTEM_PROMPT_BYTES = 256 * KIB;
export const HAPPY_PLUGIN_TRACING_QUEUE_SIZE = 128;
