//! String methods whose edge cases differ between Bazel and starlark-rust.

use std::ops::Range;

use starlark::values::list::AllocList;
use starlark::values::tuple::TupleRef;

use crate::base::limits::exceeded;
use crate::interp::text::{byte_to_char, char_to_byte};
use crate::interp::values::prelude::*;
use crate::interp::values::{Argument, Call, Printer, Unknown, type_name};

// The white space of Latin-1 beyond ASCII. In UTF-8, these bytes are parts of other characters.
const NEXT_LINE: u8 = 0x85;
const NO_BREAK_SPACE: u8 = 0xa0;

fn receiver<'v>(call: &Call<'v, '_>) -> &'v str {
    call.this.unpack_str().unwrap_or("")
}

/// The indices from `start` to `end`, either of which may count from the end or lie outside.
pub(super) fn bounds(length: usize, start: Argument, end: Argument) -> Outcome<Range<usize>> {
    let clamp = |index: Argument, default| {
        let Some(index) = index.some().map(Argument::int).transpose()? else {
            return Outcome::Ok(default);
        };
        let distance = usize::try_from(index.abs()).unwrap_or(usize::MAX);
        Ok(if index < 0 {
            length.saturating_sub(distance)
        } else {
            distance.min(length)
        })
    };
    let start = clamp(start, 0)?;
    Ok(start..clamp(end, length)?.max(start))
}

/// The part of the receiver between two indices, and the first of them.
fn window<'v>(call: &Call<'v, '_>, start: Argument, end: Argument) -> Outcome<(&'v str, usize)> {
    let text = receiver(call);
    if start.given.is_none() && end.given.is_none() {
        return Ok((text, 0));
    }
    let range = bounds(text.chars().count(), start, end)?;
    let offset = |index| {
        let found = text.char_indices().nth(index);
        found.map_or(text.len(), |(offset, _)| offset)
    };
    Ok((&text[offset(range.start)..offset(range.end)], range.start))
}

pub(super) fn count<'v>(call: &Call<'v, '_>, _: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [needle, start, end] = call.bind(["/sub", "/start?", "/end?"])?;
    let (text, _) = window(call, start, end)?;
    Ok(call.heap.alloc(text.matches(needle.str()?).count()))
}

pub(super) fn elems<'v>(call: &Call<'v, '_>, _: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    call.bind([])?;
    Ok(call.heap.alloc(AllocList(receiver(call).chars())))
}

pub(super) fn has_affix<'v>(
    call: &Call<'v, '_>,
    _: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let [affixes, start, end] = call.bind(["/sub", "/start?", "/end?"])?;
    let text = window(call, start, end)?.0;
    let alone = [affixes.value()];
    let mut is_found = false;
    for affix in TupleRef::from_value(alone[0]).map_or(&alone[..], TupleRef::content) {
        let affix = affix
            .unpack_str()
            .ok_or_else(|| affixes.mismatch("a string or a tuple of strings"))?;
        is_found |= if call.function == "startswith" {
            text.starts_with(affix)
        } else {
            text.ends_with(affix)
        };
    }
    Ok(Value::new_bool(is_found))
}

pub(super) fn find<'v>(call: &Call<'v, '_>, _: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [needle, start, end] = call.bind(["/sub", "/start?", "/end?"])?;
    let (text, skipped) = window(call, start, end)?;
    let needle = needle.str()?;
    let found = match call.function {
        "rfind" | "rindex" => text.rfind(needle),
        _ => text.find(needle),
    };
    match found {
        Some(offset) => Ok(call.heap.alloc(skipped + text[..offset].chars().count())),
        None if call.function.ends_with("find") => Ok(call.heap.alloc(-1)),
        None => bail!("`{needle}` is not in the string"),
    }
}

pub(super) fn join<'v>(
    call: &Call<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let elements = call.bind(["/elements"])?[0].value();
    let context = context(eval);
    let unknown = Unknown::from_value(elements);
    let items = match unknown {
        Some(unknown) => unknown.as_items(elements),
        None => call.items(elements, context.limits())?,
    };
    let mut printer = Printer::new(context.workspace());
    for (index, item) in items.into_iter().enumerate() {
        if item.unpack_str().is_none() && unknown.or(Unknown::from_value(item)).is_none() {
            let found = type_name(item);
            bail!("`join` needs strings, but item {index} is of type {found}");
        }
        printer.push(if index == 0 { "" } else { receiver(call) })?;
        printer.str(item)?;
    }
    Ok(call.heap.alloc(printer.out))
}

pub(super) fn strip<'v>(
    call: &Call<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let [chosen] = call.bind(["/chars?"])?;
    let chosen = chosen.some().map(Argument::str).transpose()?;
    let is_latin_1 = context(eval).behaviour().text_is_latin_1;
    let is_stripped = |character: char| match (chosen, char_to_byte(character)) {
        (Some(chosen), _) => chosen.contains(character),
        (None, NEXT_LINE | NO_BREAK_SPACE) => is_latin_1,
        (None, byte) => matches!(byte, b'\t'..=b'\r' | 0x1c..=b' '),
    };
    Ok(call.heap.alloc(match call.function {
        "lstrip" => receiver(call).trim_start_matches(is_stripped),
        "rstrip" => receiver(call).trim_end_matches(is_stripped),
        _ => receiver(call).trim_matches(is_stripped),
    }))
}

pub(super) fn replace<'v>(
    call: &Call<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let [old, new, count] = call.bind(["/old", "/new", "/count?"])?;
    let marker = Unknown::from_value(new.value()).map(Unknown::marker);
    let text = receiver(call);
    let old = old.str()?;
    let new = marker.as_deref().map_or_else(|| new.str(), Ok)?;
    let count = usize::try_from(count.int_or(-1)?).unwrap_or(usize::MAX);
    let limit = context(eval).limits().size;
    let is_too_long = |copies: usize| copies.saturating_mul(new.len()) > limit;
    // The first test is cheap, and saves the count for nearly every call.
    if is_too_long(text.len() + 1) && is_too_long(text.matches(old).take(count).count()) {
        return Err(exceeded("a string grows too long", "size", limit).into());
    }
    Ok(call.heap.alloc(text.replacen(old, new, count)))
}

pub(super) fn split<'v>(
    call: &Call<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let takes_names = context(eval).behaviour().split_takes_names;
    let [separator, most] = call.bind(if takes_names {
        ["sep", "maxsplit?"]
    } else {
        ["/sep", "/maxsplit?"]
    })?;
    let most = if takes_names {
        most.int_or(-1)?
    } else {
        most.some().map_or(Ok(-1), Argument::int)?
    };
    let text = receiver(call);
    let separator = separator.str()?;
    if separator.is_empty() {
        bail!("`{}` needs a separator that is not empty", call.function);
    }
    let pieces = usize::try_from(most).map_or(usize::MAX, |splits| splits + 1);
    Ok(if call.function == "split" {
        call.heap.alloc(AllocList(text.splitn(pieces, separator)))
    } else {
        let backwards: Vec<_> = text.rsplitn(pieces, separator).collect();
        call.heap.alloc(AllocList(backwards.into_iter().rev()))
    })
}

pub(super) fn splitlines<'v>(
    call: &Call<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let keeps_ends = call.bind(["/keepends?"])?[0].bool_or(false)?;
    let mut rest = receiver(call);
    let mut lines = Vec::new();
    if context(eval).behaviour().splitlines_stops_early
        && let Some((read, _)) = rest.split_once(byte_to_char(NEXT_LINE))
    {
        rest = read;
    }
    while !rest.is_empty() {
        let end = rest.find(['\r', '\n']).unwrap_or(rest.len());
        let next = if rest[end..].starts_with("\r\n") {
            end + 2
        } else {
            rest.len().min(end + 1)
        };
        lines.push(&rest[..if keeps_ends { next } else { end }]);
        rest = &rest[next..];
    }
    Ok(call.heap.alloc(lines))
}

pub(super) fn isspace<'v>(
    call: &Call<'v, '_>,
    _: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    call.bind([])?;
    let text = receiver(call);
    let is_space = |byte| matches!(byte, b'\t'..=b'\r' | b' ' | NEXT_LINE | NO_BREAK_SPACE);
    let is_blank = !text.is_empty() && text.chars().map(char_to_byte).all(is_space);
    Ok(Value::new_bool(is_blank))
}

/// Reads a byte as a letter of Latin-1, as Bazel's `capitalize` and `title` do but its `upper` does
/// not.
fn as_latin_1(character: char) -> char {
    char::from(char_to_byte(character))
}

/// The other case of `original`, if that is one character.
fn recased(original: char, mut other: impl ExactSizeIterator<Item = char>) -> char {
    match (other.len(), other.next()) {
        (1, Some(one)) => u8::try_from(one).map_or_else(
            |_| {
                crate::interp::assumed::assume_unchecked(
                    "the other case of a byte that is not UTF-8",
                );
                one
            },
            byte_to_char,
        ),
        _ => original,
    }
}

pub(super) fn capitalize<'v>(
    call: &Call<'v, '_>,
    _: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    call.bind([])?;
    let mut characters = receiver(call).chars();
    let first = characters.next();
    let first = first.map(|it| recased(it, as_latin_1(it).to_uppercase()));
    let rest = characters.map(|it| it.to_ascii_lowercase());
    let text: String = first.into_iter().chain(rest).collect();
    Ok(call.heap.alloc(text))
}

pub(super) fn title<'v>(call: &Call<'v, '_>, _: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    call.bind([])?;
    let mut text = String::new();
    let mut is_in_word = false;
    for original in receiver(call).chars() {
        let letter = as_latin_1(original);
        text.push(if is_in_word {
            recased(original, letter.to_lowercase())
        } else {
            recased(original, letter.to_uppercase())
        });
        is_in_word = letter.is_alphabetic();
    }
    Ok(call.heap.alloc(text))
}
