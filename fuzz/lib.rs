//! Hands a target of `mainstay::fuzz` to libFuzzer.

#[macro_export]
macro_rules! target {
    ($name:ident) => {
        use mainstay::fuzz::$name as TARGET;

        const CORPUS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/corpus/", env!("CARGO_BIN_NAME"));

        libfuzzer_sys::fuzz_target!(init: TARGET.seed_corpus(CORPUS.as_ref()), |input: &[u8]| (TARGET.check)(input));

        // Half of the changes are libFuzzer's, of bytes. The others are of whole tokens, which leave JSON valid.
        libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, most: usize, seed: u32| {
            if seed % 2 == 0 {
                return libfuzzer_sys::fuzzer_mutate(buffer, size, most);
            }
            let mutant = mainstay::fuzz::mutate(&buffer[..size], seed.into());
            let size = mutant.len().min(most);
            buffer[..size].copy_from_slice(&mutant[..size]);
            size
        });
    };
}
