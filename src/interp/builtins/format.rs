//! `"..." % values` and `"...".format()`.

use num_bigint::BigInt;
use starlark::values::tuple::TupleRef;

use super::core::{truncated, widened};
use crate::interp::values::prelude::*;
use crate::interp::values::{Call, Printer, Unknown, float_text, type_name};
use crate::workspace::Workspace;

pub(super) fn percent(pattern: &str, operand: Value<'_>, workspace: &Workspace) -> Outcome<String> {
    let alone = [operand];
    let values = TupleRef::from_value(operand).map_or(&alone[..], TupleRef::content);
    let mut values = values.iter().copied();
    let mut printer = Printer::new(workspace);
    let mut rest = pattern;
    while let Some((text, after)) = rest.split_once('%') {
        printer.push(text)?;
        let mut characters = after.chars();
        let conversion = characters
            .next()
            .ok_or_else(|| failure!("the format string ends in a lone `%`"))?;
        rest = characters.as_str();
        if conversion == '%' {
            printer.push("%")?;
            continue;
        }
        let value = values
            .next()
            .ok_or_else(|| failure!("the format string needs more values than it is given"))?;
        let mismatch = || {
            let found = type_name(value);
            failure!("`%{conversion}` needs a finite number, not {found}")
        };
        match conversion {
            's' => printer.str(value)?,
            'r' => printer.repr(value)?,
            _ if Unknown::from_value(value).is_some() => printer.str(value)?,
            'd' | 'o' | 'x' | 'X' => {
                let number = truncated(value).ok_or_else(mismatch)?;
                printer.push(&integer(&number, conversion))?;
            }
            'e' | 'f' | 'g' | 'E' | 'F' | 'G' => {
                printer.push(&real(widened(value).ok_or_else(mismatch)?, conversion))?;
            }
            _ => bail!("Bazel has no format `%{conversion}`; write `%%` for a percent sign"),
        }
    }
    if values.next().is_some() {
        bail!("the format string does not use all the values that it is given");
    }
    printer.push(rest).map(|()| printer.out)
}

fn integer(number: &BigInt, conversion: char) -> String {
    // Java writes a negative number in two's complement, at the width that holds it.
    let bits = (i32::try_from(number).map(|small| BigInt::from(small.cast_unsigned())))
        .or_else(|_| i64::try_from(number).map(|large| BigInt::from(large.cast_unsigned())))
        .unwrap_or_else(|_| number.clone());
    match conversion {
        'o' => format!("{bits:o}"),
        'x' => format!("{bits:x}"),
        'X' => format!("{bits:X}"),
        _ => number.to_string(),
    }
}

fn real(number: f64, conversion: char) -> String {
    let text = match conversion.to_ascii_lowercase() {
        'f' if number.is_finite() => fixed(number),
        'e' if number.is_finite() => scientific(number),
        _ => float_text(number),
    };
    if conversion.is_ascii_uppercase() && number.is_finite() {
        text.to_uppercase()
    } else {
        text
    }
}

/// The shortest digits that identify a number, and the power of ten of the first.
fn shortest_digits(number: f64) -> (String, i32) {
    let text = format!("{:e}", number.abs());
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.replace('.', ""), exponent.parse().unwrap_or(0))
}

/// The first `count` digits as a number. Java rounds the shortest digits, and half goes up.
fn rounded(digits: &str, count: i32) -> BigInt {
    let Ok(count) = usize::try_from(count) else {
        return BigInt::ZERO;
    };
    let padded = format!("0{digits:0<width$}", width = count + 1);
    let kept: BigInt = padded[..=count].parse().unwrap_or_default();
    kept + u8::from(padded.as_bytes()[count + 1] >= b'5')
}

fn sign(number: f64) -> &'static str {
    if number.is_sign_negative() { "-" } else { "" }
}

fn fixed(number: f64) -> String {
    let (digits, exponent) = shortest_digits(number);
    let millionths = format!("{:07}", rounded(&digits, exponent + 7));
    let (whole, fraction) = millionths.split_at(millionths.len() - 6);
    format!("{}{whole}.{fraction}", sign(number))
}

fn scientific(number: f64) -> String {
    let (digits, exponent) = shortest_digits(number);
    let digits = format!("{:07}", rounded(&digits, 7));
    let exponent = exponent + i32::from(digits.len() > 7);
    let (whole, fraction) = digits[..7].split_at(1);
    format!("{}{whole}.{fraction}e{exponent:+03}", sign(number))
}

pub(super) fn braces<'v>(
    call: &Call<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let positional = call.positional()?;
    let named = call.keywords()?;
    let mut printer = Printer::new(context(eval).workspace());
    let mut rest = call.this.unpack_str().unwrap_or("");
    let mut automatic = 0;
    let mut is_numbered = false;
    while let Some(at) = memchr::memchr2(b'{', b'}', rest.as_bytes()) {
        printer.push(&rest[..at])?;
        rest = &rest[at..];
        if rest.starts_with("{{") || rest.starts_with("}}") {
            printer.push(&rest[..1])?;
            rest = &rest[2..];
            continue;
        }
        let field = rest.strip_prefix('{').and_then(|it| it.split_once('}'));
        let (key, after) = field.ok_or_else(|| {
            failure!("the format string has an unmatched brace; write `{{{{` or `}}}}` for one")
        })?;
        if let Some(odd) = key.chars().find(|character| "{.,[]".contains(*character)) {
            bail!("Bazel does not allow `{odd}` inside the braces of a format string");
        }
        let value = if key.is_empty() {
            automatic += 1;
            positional.get(automatic - 1)
        } else if let (Ok(index), false) = (key.parse::<usize>(), key.starts_with('+')) {
            is_numbered = true;
            positional.get(index)
        } else {
            let found = named.iter().find(|(name, _)| name.as_str() == key);
            found.map(|(_, value)| value)
        };
        if automatic > 0 && is_numbered {
            bail!("a format string cannot mix `{{}}` with numbered fields");
        }
        let missing = || {
            failure!("`format` has no value for `{{{key}}}`")
                .suggest(key, named.keys().map(|name| name.as_str()))
        };
        printer.str(*value.ok_or_else(missing)?)?;
        rest = after;
    }
    printer.push(rest)?;
    Ok(call.heap.alloc(printer.out))
}
