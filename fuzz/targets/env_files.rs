#![no_main]

mainstay_fuzz::target!(ENV_FILES);
