#include "converter/builders/regex_syntax.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <optional>

#include "converter/error.h"

namespace mote::convert {
namespace {

using Kind = Regex::Kind;

constexpr int kDeepestGroups = 100;
// RE2's own limit.
constexpr int kMostRepeats = 1000;

// From the first and last characters of each range.
CharacterSet ranges(std::string_view ends) {
  CharacterSet set;
  for (size_t i = 0; i < ends.size(); i += 2) set.emplace_back(ends[i], ends[i + 1] + 1);
  return set;
}

CharacterSet complement(CharacterSet set) {
  std::ranges::sort(set);
  set.emplace_back(kCodePoints, kCodePoints);
  CharacterSet gaps;
  int32_t next = 0;
  for (const auto& [first, end] : set) {
    if (first > next) gaps.emplace_back(next, first);
    next = std::max(next, end);
  }
  return gaps;
}

constexpr std::pair<const char*, const char*> kNamedClasses[] = {
    {"alnum", "09AZaz"}, {"alpha", "AZaz"}, {"ascii", "\x01\x7f"}, {"blank", "\t\t  "}, {"cntrl", "\x01\x1f\x7f\x7f"},
    {"digit", "09"},     {"graph", "!~"},   {"lower", "az"},       {"print", " ~"},     {"punct", "!/:@[`{~"},
    {"space", "\t\r  "}, {"upper", "AZ"},   {"word", "09AZaz__"},  {"xdigit", "09AFaf"}};

class Parser {
 public:
  explicit Parser(const std::string& pattern) : pattern_(pattern), rest_(pattern) {}

  Regex whole() {
    Regex regex = choice(0);
    if (!rest_.empty()) malformed("a ) with no (");
    return regex;
  }

 private:
  struct Flags {
    bool ignores_case = false;
    bool dot_matches_newline = false;
    bool has_lines = false;
  };

  [[noreturn]] void malformed(const char* fault) const { invalid("the pattern \"", pattern_, "\" has ", fault); }
  [[noreturn]] void refuse(const char* feature) const {
    unsupported("the pattern \"", pattern_, "\" has ", feature, ", which mote does not support");
  }

  bool take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  int32_t character() {
    if (rest_.empty()) malformed("a group, class or escape that does not end");
    const auto lead = static_cast<uint8_t>(rest_[0]);
    const size_t length = lead < 0x80 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    int32_t code = length == 1 ? lead : lead & (0x7f >> length);
    for (size_t i = 1; i < length && i < rest_.size(); ++i) code = code << 6 | (rest_[i] & 0x3f);
    if (length > rest_.size() || code >= kCodePoints) malformed("bytes that are not UTF-8");
    rest_.remove_prefix(length);
    return code;
  }

  std::optional<int> number(int base, size_t longest = 8) {
    unsigned value = 0;
    const auto [end, error] =
        std::from_chars(rest_.data(), rest_.data() + std::min(longest, rest_.size()), value, base);
    if (error != std::errc()) return {};
    rest_.remove_prefix(end - rest_.data());
    return std::min<unsigned>(value, kCodePoints);
  }

  // One character, which may be escaped.
  int32_t literal() {
    if (!take("\\")) return character();
    if (take("x")) {
      const bool braced = take("{");
      const std::optional<int> code = number(16, braced ? 8 : 2);
      if (!code || *code >= kCodePoints || (braced && !take("}"))) malformed("a bad \\x escape");
      return *code;
    }
    const int32_t code = character();
    if (code < 0x80 && std::isalnum(code) == 0) return code;
    if (code == 'p' || code == 'P') refuse("a Unicode class");
    const size_t place =
        code < 0x80 ? std::string_view("atnvfr").find(static_cast<char>(code)) : std::string_view::npos;
    if (place == std::string_view::npos) refuse("an unknown escape");
    return "\a\t\n\v\f\r"[place];
  }

  std::optional<CharacterSet> named_class() {
    const std::pair<const char*, CharacterSet> escapes[] = {
        {"dD", ranges("09")}, {"sS", ranges("\t\n\f\r  ")}, {"wW", word_characters()}};
    for (const auto& [letters, set] : escapes) {
      if (take(std::string{'\\', letters[0]})) return in_any_case(set);
      if (take(std::string{'\\', letters[1]})) return complement(in_any_case(set));
    }
    return {};
  }

  std::optional<CharacterSet> posix_class() {
    for (const auto& [name, ends] : kNamedClasses) {
      if (take(text_of("[:", name, ":]"))) return in_any_case(ranges(ends));
      if (take(text_of("[:^", name, ":]"))) return complement(in_any_case(ranges(ends)));
    }
    return {};
  }

  CharacterSet in_any_case(CharacterSet set) const {
    if (!flags_.ignores_case) return set;
    if (std::ranges::any_of(set, [](const auto& range) { return range.second > 0x80; })) {
      refuse("(?i) on characters beyond ASCII");
    }
    for (int32_t lower = 'a'; lower <= 'z'; ++lower) {
      const int32_t upper = lower - 'a' + 'A';
      if (!contains(set, lower) && !contains(set, upper)) continue;
      // Unicode also folds the kelvin sign and the long s.
      const int32_t third = lower == 'k' ? 0x212a : lower == 's' ? 0x17f : lower;
      for (const int32_t form : {lower, upper, third}) set.emplace_back(form, form + 1);
    }
    return set;
  }

  CharacterSet bracketed() {
    const bool negated = take("^");
    CharacterSet set;
    // A ] that comes first is a member.
    do {
      std::optional<CharacterSet> part = posix_class();
      if (!part) part = named_class();
      if (!part) {
        const int32_t first = literal();
        const int32_t last = !rest_.starts_with("-]") && take("-") ? literal() : first;
        if (last < first) malformed("a range that runs backwards");
        part = in_any_case({{first, last + 1}});
      }
      set.insert(set.end(), part->begin(), part->end());
    } while (!take("]"));
    return negated ? complement(set) : set;
  }

  // After "(?". Returns whether a group follows; otherwise the flags last to the end of the enclosing one.
  bool group_options() {
    if (rest_.starts_with("<=") || rest_.starts_with("<!")) malformed("a look-behind, which RE2 does not allow");
    if (take("P<") || take("<")) {
      while (character() != '>') {
      }
      return true;
    }
    for (bool on = true;;) {
      const int32_t letter = character();
      if (letter == ':' || letter == ')') return letter == ':';
      if (letter == '-') on = false;
      if (letter == 'i') flags_.ignores_case = on;
      if (letter == 's') flags_.dot_matches_newline = on;
      if (letter == 'm') flags_.has_lines = on;
      if (letter >= 0x80 || std::string_view("-ismU").find(static_cast<char>(letter)) == std::string_view::npos) {
        malformed("a flag or look-ahead that RE2 does not allow");
      }
    }
  }

  Regex atom(int depth) {
    if (take("(")) {
      const Flags outer = flags_;
      if (take("?") && !group_options()) return {};
      Regex group = choice(depth + 1);
      if (!take(")")) malformed("a ( with no )");
      flags_ = outer;
      return group;
    }
    const std::pair<const char*, Kind> assertions[] = {{"^", flags_.has_lines ? Kind::kLineStart : Kind::kTextStart},
                                                       {"$", flags_.has_lines ? Kind::kLineEnd : Kind::kTextEnd},
                                                       {"\\A", Kind::kTextStart},
                                                       {"\\z", Kind::kTextEnd},
                                                       {"\\b", Kind::kWordBoundary},
                                                       {"\\B", Kind::kNoWordBoundary}};
    for (const auto& [text, kind] : assertions) {
      if (take(text)) return {.kind = kind};
    }
    if (counts()) malformed("a repeat of nothing");
    std::optional<CharacterSet> set = named_class();
    if (!set && take("[")) set = bracketed();
    if (!set && take(".")) set = complement(ranges(flags_.dot_matches_newline ? "" : "\n\n"));
    if (!set) {
      const int32_t code = literal();
      set = in_any_case({{code, code + 1}});
    }
    return {.kind = Kind::kCharacter, .characters = *set};
  }

  // The least and the most of a repeat, if one follows. Braces that hold anything else are ordinary characters.
  std::optional<std::pair<int, int>> counts() {
    if (take("*")) return std::pair(0, -1);
    if (take("+")) return std::pair(1, -1);
    if (take("?")) return std::pair(0, 1);
    const std::string_view before = rest_;
    if (const std::optional<int> least = take("{") ? number(10) : std::nullopt) {
      const int most = take(",") ? number(10).value_or(-1) : *least;
      if (take("}")) {
        if (std::max(*least, most) > kMostRepeats || (most >= 0 && most < *least)) malformed("a count out of range");
        return std::pair(*least, most);
      }
    }
    rest_ = before;
    return {};
  }

  Regex choice(int depth) {
    if (depth > kDeepestGroups) refuse("groups nested over 100 deep");
    Regex options{.kind = Kind::kChoice};
    do {
      std::vector<Regex>& sequence = options.parts.emplace_back().parts;
      while (!rest_.empty() && rest_[0] != '|' && rest_[0] != ')') {
        sequence.push_back(atom(depth));
        if (const auto repeats = counts()) {
          take("?");
          Regex repeat{.kind = Kind::kRepeat, .least = repeats->first, .most = repeats->second};
          repeat.parts.push_back(std::move(sequence.back()));
          sequence.back() = std::move(repeat);
        }
      }
    } while (take("|"));
    return options;
  }

  const std::string& pattern_;
  std::string_view rest_;
  Flags flags_;
};

}  // namespace

bool contains(const CharacterSet& set, int32_t character) {
  return std::ranges::any_of(set,
                             [&](const auto& range) { return character >= range.first && character < range.second; });
}

const CharacterSet& word_characters() {
  static const CharacterSet kWord = ranges("09AZaz__");
  return kWord;
}

Regex parse_regex(const std::string& pattern) { return Parser(pattern).whole(); }

}  // namespace mote::convert
