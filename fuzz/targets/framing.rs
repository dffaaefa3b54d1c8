#![no_main]

mainstay_fuzz::target!(FRAMING);
