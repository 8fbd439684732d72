// RegexFullMatch and com.microsoft.Tokenizer. A pattern becomes tables at conversion, and a loop of look-ups runs it
// from all starting points at once. A text here is int64 [bytes]: strings end to end, each followed by at least one
// zero.
#include "converter/builders/axes.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/lookup.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/builders/regex_automaton.h"
#include "converter/builders/strings.h"
#include "converter/builders/window.h"
#include "converter/import/context.h"

namespace mote::convert {
namespace {

Value zeros(const Extent& count) { return full(shape({count}), Type::kInt64, 0); }
Value table_of(const std::vector<int32_t>& entries) { return cast(constant(vector_of(entries)), Type::kInt64); }
Value largest(Value x) { return reduce(Reduction::kMax, concat({x, zeros(1)}, 0), {0}, false); }
Value at_most_last(Value x, Value places) { return gather(x, minimum(places, size_along(x, 0) - 1)); }
Value continues_character(Value text) { return equal(text & 0xc0, 0x80); }

// How often each number below `count` occurs.
Value tally(Value numbers, const Extent& count) {
  return scatter_elements(zeros(count), numbers, full(shape_of(numbers), Type::kInt64, 1), 0, Combine::kAdd);
}

// [strings, longest + 1].
Value ended_rows(const Item& strings) {
  const Value bytes = cast(bytes_of(strings), Type::kInt64);
  return concat({bytes, full(shape({size_along(bytes, 0), 1}), Type::kInt64, 0)}, 1);
}

Value symbols_of(Value text, const Automaton& automaton) {
  // The code point that starts at each byte, by the number of bytes that its lead announces.
  Value code = text;
  Value following = integer(0);
  for (const int extra : {1, 2, 3}) {
    following = following * 64 + (at_most_last(text, iota(size_along(text, 0)) + extra) & 63);
    code =
        where(greater_equal(text, 256 - (128 >> extra)), shift_left(text & (63 >> extra), 6 * extra) + following, code);
  }
  const int64_t last = automaton.firsts.back();
  const Value by_code = cumulative_sum(tally(table_of(automaton.firsts), last + 1), 0);
  return where(continues_character(text), integer(std::ssize(automaton.starts) - 1), at_most_last(by_code, code));
}

// The bytes in the longest match at each of `starts`, or -1.
Value match_lengths(Value text, Value starts, const Automaton& automaton) {
  const Value symbols = symbols_of(text, automaton);
  // The text's last byte is a zero, so it serves as the one before the first.
  const Value first_states = gather(table_of(automaton.starts), gather(symbols, starts - 1));
  const Value states = where(continues_character(gather(text, starts)), 0, first_states);
  const Value moves = table_of(automaton.moves);
  const Values initial = {integer(0), states, full(shape_of(starts), Type::kInt64, -1)};
  return loop(greater(size_along(starts, 0), 0), initial, [&](const Values& now) {
    const Value length = now[0];
    const Value symbol = at_most_last(symbols, starts + length);
    const Value move = gather(moves, now[1] * integer(std::ssize(automaton.starts)) + symbol);
    const Value next = shift_right(move, 1);
    return Iteration{greater(largest(next), 0), {length + 1, next, where(equal(move & 1, 1), length, now[2])}, {}};
  })[2];
}

struct Matches {
  Value starts;
  Value lengths;
};

// From the left, the longest matches that do not overlap and have at least `shortest` characters.
Matches find_matches(Value text, const Automaton& automaton, int64_t shortest) {
  const Value count = size_along(text, 0);
  const Value places = iota(count);
  const Value lengths = maximum(match_lengths(text, places, automaton), 0);
  const Value characters = cumulative_sum(cast(~continues_character(text), Type::kInt64), 0);
  const Value is_match = greater_equal(gather(characters, places + lengths) - characters, integer(shortest));
  // The search jumps from each place to the next. Doubling the jumps finds all that it visits in few rounds.
  const Value jumps = minimum(places + where(is_match, lengths, 1), count - 1);
  const Value visited =
      loop(greater(count, 0), {integer(1), jumps, cast(equal(places, 0), Type::kInt64)}, [&](const Values& now) {
        const Value reached = scatter_elements(now[2], now[1], now[2], 0, Combine::kMax);
        return Iteration{less(now[0], count), {now[0] * 2, gather(now[1], now[1]), reached}, {}};
      })[2];
  const Value starts = true_positions(is_match & greater(visited, 0));
  return {starts, gather(lengths, starts)};
}

Results regex_full_match(Context& c) {
  const Value rows = ended_rows(c.item(0));
  const Value starts = iota(size_along(rows, 0)) * size_along(rows, 1);
  const Value lengths = match_lengths(flat(rows), starts, compile_regex(c.text("pattern", "")));
  return reshape(equal(lengths, reduce(Reduction::kSum, minimum(rows, 1), {1}, false)), shape_of(c.item(0).parts[0]));
}

// A separator becomes zeros, so the next one sees the pieces as texts of their own.
Value without_separator(Value text, const std::string& pattern) {
  const Automaton automaton = compile_regex(pattern);
  if (automaton.can_match_nothing()) unsupported("the separator \"", pattern, "\" can match an empty string");
  const auto [starts, lengths] = find_matches(text, automaton, 1);
  const Value count = size_along(text, 0);
  return where(greater(cumulative_sum(tally(starts, count) - tally(starts + lengths, count), 0), 0), 0, text);
}

Matches find_tokens(const Context& c, Value text) {
  const int64_t shortest = c.integer("mincharnum");
  if (shortest < 1) invalid("mincharnum is ", shortest, " but must be positive");
  const std::vector<std::string> separators = c.texts("separators");
  if (separators.empty() ? c.text("tokenexp") == "." : separators == std::vector<std::string>{""}) {
    return find_matches(text, compile_regex("(?s)."), shortest);
  }
  for (const std::string& separator : separators) text = without_separator(text, separator);
  return find_matches(text, compile_regex(separators.empty() ? c.text("tokenexp") : "(?s).+"), shortest);
}

Results tokenizer(Context& c) {
  const Value rows = ended_rows(c.item(0));
  const auto [starts, lengths] = find_tokens(c, flat(rows));
  const Value column = iota(largest(lengths));
  const Value bytes = at_most_last(flat(rows), unsqueeze(starts, {1}) + column);
  const Value table = cast(where(less(column, unsqueeze(lengths, {1})), bytes, 0), Type::kUInt8);

  const Value counts = tally(starts / size_along(rows, 1), size_along(rows, 0));
  const Value most = largest(counts);
  const int marks = c.flag("mark") ? 1 : 0;
  // Each string's tokens are numbered from 0, so a mark in front of them is at -1.
  const Value place = iota(where(greater(most, 0), most + 2 * marks, 0)) - marks;
  const Value count = unsqueeze(counts, {1});
  const Value first = unsqueeze(cumulative_sum(counts, 0) - counts, {1});
  Item tokens = strings_item(cast(first + place, Type::kInt32), table);
  Item fillers = constant_item(vector_of(std::vector<std::string>{c.text("pad_value"), "\x02", "\x03"}));
  share_string_table({&tokens, &fillers});
  const Value filler = where(less(place, 0), 1, cast(equal(place, count), Type::kInt64) * (2 * marks));
  const Value chosen =
      where(greater_equal(place, 0) & less(place, count), tokens.parts[0], gather(fillers.parts[0], filler));
  return strings_item(reshape(chosen, {shape_of(c.item(0).parts[0]), size_along(place, 0)}), tokens.parts[1]);
}

const OperatorTable kTable = {
    {"RegexFullMatch", 20, "pattern", Wrap::kNothing, regex_full_match},
    {"com.microsoft.Tokenizer", 1, "mark mincharnum pad_value separators tokenexp", Wrap::kNothing, tokenizer},
};

}  // namespace
}  // namespace mote::convert
