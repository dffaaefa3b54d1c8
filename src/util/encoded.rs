//! JSON of a known type that is passed on as text.

use std::borrow::Cow;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// A `T` that has been encoded already: by an earlier daemon, or once for many readers.
#[derive(Serialize, Deserialize)]
#[serde(transparent, bound = "")]
pub struct Encoded<T> {
    json: Box<RawValue>,
    #[serde(skip)]
    _type: PhantomData<fn() -> T>,
}

impl<T> Encoded<T> {
    pub fn new(value: &T) -> Self
    where
        T: Serialize,
    {
        let json = serde_json::value::to_raw_value(value).expect("our own types have only strings as keys");
        Self { json, _type: PhantomData }
    }

    /// `None` if the text is not JSON. Its shape is taken on trust.
    pub fn from_text(text: String) -> Option<Self> {
        Some(Self { json: RawValue::from_string(text).ok()?, _type: PhantomData })
    }

    pub fn decode(&self) -> serde_json::Result<T>
    where
        T: DeserializeOwned,
    {
        serde_json::from_str(self.json.get())
    }
}

impl<T: JsonSchema> JsonSchema for Encoded<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}
