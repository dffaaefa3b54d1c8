#![no_main]

mainstay_fuzz::target!(ENVELOPES);
