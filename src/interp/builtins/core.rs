//! The universal builtins that deal with single values.

use num_bigint::BigInt;
use starlark::values::UnpackValue;
use starlark::values::float::StarlarkFloat;

use super::{Functions, methods};
use crate::base::diagnostic::{Diagnostic, Kind};
use crate::interp::autoload::AutoloadedRule;
use crate::interp::text::{char_to_byte, decode};
use crate::interp::values::prelude::*;
use crate::interp::values::{Argument, Call, Opaque, Printer, Unknown, type_name};
use crate::model::Use;

pub(super) const FUNCTIONS: Functions = &[
    ("abs", abs),
    ("bool", |call, _| {
        Ok(Value::new_bool(call.bind(["/x?"])?[0].value().to_bool()))
    }),
    ("dir", |call, eval| {
        let [x] = call.bind(["/x"])?;
        let names = methods::names(x.value(), context(eval).behaviour());
        Ok(call.heap.alloc(names))
    }),
    ("fail", fail),
    ("float", float),
    ("getattr", getattr),
    ("hasattr", hasattr),
    ("hash", hash),
    ("int", int),
    ("len", len),
    ("print", print),
    ("repr", |call, eval| {
        let value = call.bind(["/x"])?[0].value();
        Unknown::from_value(value).inspect(|unknown| unknown.record(Use::Text));
        let text = Printer::repr_of(value, context(eval).workspace())?;
        Ok(call.heap.alloc(text))
    }),
    ("str", str),
    ("type", type_of),
];

pub(super) fn as_float(value: Value<'_>) -> Option<f64> {
    value.downcast_ref::<StarlarkFloat>().map(|number| number.0)
}

pub(super) fn as_int(value: Value<'_>) -> Option<BigInt> {
    BigInt::unpack_value(value).ok().flatten()
}

/// An int, or a finite float without its fraction.
pub(super) fn truncated(value: Value<'_>) -> Option<BigInt> {
    as_int(value).or_else(|| {
        let whole = format!("{:.0}", as_float(value)?.trunc());
        whole.parse().ok().map(saturated)
    })
}

/// Where a float is involved, Bazel cannot tell 2^63 from the largest `long`, which rounds to it.
pub(super) fn saturated(number: BigInt) -> BigInt {
    if number == BigInt::from(1_u64 << 63) {
        i64::MAX.into()
    } else {
        number
    }
}

/// An int or a float, as a float.
pub(super) fn widened(value: Value<'_>) -> Option<f64> {
    as_float(value).or_else(|| as_int(value)?.to_string().parse().ok())
}

pub(super) fn is_beyond_floats(value: Value<'_>) -> bool {
    value.get_type() == "int" && widened(value).is_some_and(f64::is_infinite)
}

fn abs<'v>(call: &Call<'v, '_>, _: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [x] = call.bind(["/x"])?;
    match widened(x.value()) {
        Some(number) if number.is_sign_negative() => x.value().minus(call.heap),
        Some(_) => Ok(x.value()),
        None => Err(x.mismatch("a number")),
    }
}

fn float<'v>(call: &Call<'v, '_>, _: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [x] = call.bind(["/x?"])?;
    let number = match (x.given, x.value().unpack_str()) {
        (None, _) => Some(0.0),
        (_, Some(text)) => {
            let unsigned = text.trim_start_matches(['+', '-']);
            let is_spelled_out = unsigned.starts_with(char::is_alphabetic);
            match text.parse::<f64>() {
                Ok(number) if number.is_finite() || is_spelled_out => Some(number),
                _ => bail!("`{text}` is not a float"),
            }
        }
        (Some(value), _) if is_beyond_floats(value) => bail!("the int is too large to be a float"),
        (Some(value), _) => widened(value).or(value.unpack_bool().map(f64::from)),
    };
    let number = number.ok_or_else(|| x.mismatch("a string, a number or a bool"))?;
    Ok(call.heap.alloc(number))
}

fn int<'v>(call: &Call<'v, '_>, _: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [x, base] = call.bind(["/x", "base?"])?;
    let number = match x.value().unpack_str() {
        Some(text) => {
            let base = base.int_or(10)?;
            parse_int(text, base)
                .ok_or_else(|| failure!("`{text}` is not an int in base {base}"))?
        }
        None if base.given.is_some() => return Err(x.mismatch("a string, since a base is given")),
        None => (truncated(x.value()).or(x.value().unpack_bool().map(BigInt::from)))
            .ok_or_else(|| x.mismatch("a string, a finite number or a bool"))?,
    };
    Ok(call.heap.alloc(number))
}

fn parse_int(text: &str, base: i64) -> Option<BigInt> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let prefixed = match unsigned.as_bytes() {
        [b'0', b'b' | b'B', ..] => 2,
        [b'0', b'o' | b'O', ..] => 8,
        [b'0', b'x' | b'X', ..] => 16,
        _ => 0,
    };
    let (digits, base) = match base {
        _ if prefixed != 0 && (base == 0 || base == prefixed) => (&unsigned[2..], prefixed),
        0 if unsigned.len() > 1 && unsigned.starts_with('0') => return None,
        0 => (unsigned, 10),
        2..=36 => (unsigned, base),
        _ => return None,
    };
    let number = BigInt::parse_bytes(digits.as_bytes(), u32::try_from(base).ok()?)?;
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let is_plain = digits.bytes().all(|digit| digit.is_ascii_alphanumeric());
    is_plain.then(|| number * sign)
}

fn len<'v>(call: &Call<'v, '_>, _: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [x] = call.bind(["/x"])?;
    match x.value().length() {
        Ok(length) => Ok(call.heap.alloc(length)),
        Err(_) => Err(x.mismatch("a string or a collection")),
    }
}

fn hash<'v>(call: &Call<'v, '_>, _: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let bytes = call.bind(["/value"])?[0].str()?.chars().map(char_to_byte);
    Ok(call.heap.alloc(bytes.fold(0_i32, |hash, byte| {
        hash.wrapping_mul(31).wrapping_add(byte.into())
    })))
}

fn str<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let value = call.bind(["/x"])?[0].value();
    if value.unpack_str().is_some() {
        return Ok(value);
    }
    if let Some(text) = context(eval).constants.text(value, eval) {
        return Ok(text);
    }
    let mut printer = Printer::new(context(eval).workspace());
    printer.str(value)?;
    Ok(call.heap.alloc(printer.out))
}

fn type_of<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let value = AutoloadedRule::resolve(call.bind(["/x"])?[0].value(), eval)?;
    if let Some(opaque) = Opaque::from_value(value).filter(|it| it.type_name.is_none()) {
        opaque.note_guess();
    }
    if let Some(unknown) = Unknown::from_value(value) {
        // Macros treat a select as something to pass on unopened, which is what suits an unknown
        // value.
        unknown.record(Use::Branch);
        return Ok(call.heap.alloc("select"));
    }
    let name = type_name(value);
    Ok(if name == value.get_type() {
        value.get_type_value().to_value()
    } else {
        call.heap.alloc(name)
    })
}

fn getattr<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [x, name, default] = call.bind(["/x", "/name", "/default?"])?;
    match default.given {
        Some(default) => Ok(methods::probe(x.value(), name.str()?, eval)?.unwrap_or(default)),
        None => methods::read(x.value(), name.str()?, eval),
    }
}

fn hasattr<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [x, name] = call.bind(["/x", "/name"])?;
    let member = methods::probe(x.value(), name.str()?, eval)?;
    Ok(Value::new_bool(member.is_some()))
}

/// The arguments of `print` or `fail` as one line.
fn message<'v>(
    call: &Call<'v, '_>,
    first: Option<Value<'v>>,
    allowed: &[&str],
    eval: &Evaluator<'v, '_, '_>,
) -> Outcome<String> {
    let named = call.arguments.names_map()?;
    let odd = named.keys().find(|name| !allowed.contains(&name.as_str()));
    if let Some(odd) = odd {
        bail!("`{}` has no parameter `{}`", call.function, odd.as_str());
    }
    let separator = call.named("sep")?.str_or(" ")?;
    let mut printer = Printer::new(context(eval).workspace());
    for (index, value) in first.into_iter().chain(call.positional()?).enumerate() {
        printer.push(if index == 0 { "" } else { separator })?;
        printer.str(value)?;
    }
    Ok(decode(&printer.out).into_owned())
}

fn fail<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let first = call.named("msg")?.some().map(Argument::value);
    let text = message(call, first, &["msg", "attr", "sep"], eval)?;
    let error = match call.named("attr")?.some() {
        Some(attr) => failure!("attribute {}: {text}", attr.str()?),
        None if text.is_empty() => failure!("fail() was called"),
        None => Diagnostic::error(text),
    };
    Err(error.of_kind(Kind::Deliberate).into())
}

fn print<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let text = message(call, None, &["sep"], eval)?;
    let context = context(eval);
    let line = match context.interpreter.frames(&eval.call_stack()).pop() {
        Some(call) => format!("{}:{}:{}: {text}", call.file, call.line, call.column),
        None => text,
    };
    context.printed.borrow_mut().push(line);
    Ok(Value::new_none())
}
