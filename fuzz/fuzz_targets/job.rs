//! Jobs, scenes and pipelines are read or refused.

#![no_main]

use opsmith::job::{Job, Pipeline, Scene};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let file = |name: &str| Ok(name.as_bytes().to_vec());
    if let Ok(job) = Job::parse(text, file) {
        job.check().unwrap();
    }
    _ = Scene::parse(text, file);
    _ = Pipeline::parse(text);
});
