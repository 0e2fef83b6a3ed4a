//! A suite's expressions: constraints, expected counts and scores. Integers have 128 bits, and an
//! overflow is an error.

use std::collections::BTreeMap;
use std::sync::LazyLock;

pub use minijinja::Value;
use minijinja::{Environment, UndefinedBehavior};

const FUNCTIONS: [&str; 2] = ["min", "max"];
const LONGEST: usize = 2000;

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::empty();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_function("min", |one: Value, other: Value| one.min(other));
    environment.add_function("max", |one: Value, other: Value| one.max(other));
    environment
});

pub type Values = BTreeMap<String, Value>;

#[derive(Debug, thiserror::Error)]
pub enum FormulaError {
    #[error("it is over the limit of {LONGEST} characters")]
    TooLong,
    #[error("{}", .0.detail().map_or_else(|| _0.kind().to_string(), Into::into))]
    Invalid(#[from] minijinja::Error),
}

fn compile(text: &str) -> Result<minijinja::Expression<'static, 'static>, FormulaError> {
    if text.len() > LONGEST {
        return Err(FormulaError::TooLong);
    }
    ENVIRONMENT.compile_expression_owned(text.to_owned()).map_err(Into::into)
}

/// The names that an expression uses, in order.
pub fn names(text: &str) -> Result<Vec<String>, FormulaError> {
    let mut names: Vec<String> = compile(text)?.undeclared_variables(false).into_iter().collect();
    names.retain(|name| !FUNCTIONS.contains(&name.as_str()));
    names.sort_by_key(|name| text.find(name.as_str()));
    Ok(names)
}

pub fn evaluate(text: &str, values: &Values) -> Result<Value, FormulaError> {
    compile(text)?.eval(values.clone()).map_err(Into::into)
}
