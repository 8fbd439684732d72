// Thompson's construction, and then the subset construction. A state also remembers what kind of character led to it,
// which is all that ^, $ and \b need besides the next one.
#include "converter/builders/regex_automaton.h"

#include <map>
#include <ranges>
#include <set>

#include "converter/builders/regex_syntax.h"
#include "converter/error.h"

namespace mote::convert {
namespace {

using Kind = Regex::Kind;

// Counts the places made and visited, which bounds both time and the tables.
constexpr size_t kMostWork = 1'000'000;

enum class Neighbour : uint8_t { kEdge, kNewline, kWord, kOther };

Neighbour neighbour_of(int32_t character) {
  if (character == 0) return Neighbour::kEdge;
  if (character == '\n') return Neighbour::kNewline;
  return contains(word_characters(), character) ? Neighbour::kWord : Neighbour::kOther;
}

bool holds(Kind assertion, Neighbour before, Neighbour after) {
  if (assertion == Kind::kTextStart) return before == Neighbour::kEdge;
  if (assertion == Kind::kTextEnd) return after == Neighbour::kEdge;
  if (assertion == Kind::kLineStart) return before <= Neighbour::kNewline;
  if (assertion == Kind::kLineEnd) return after <= Neighbour::kNewline;
  return ((before == Neighbour::kWord) != (after == Neighbour::kWord)) == (assertion == Kind::kWordBoundary);
}

class Compiler {
 public:
  explicit Compiler(const std::string& pattern) : pattern_(pattern), regex_(parse_regex(pattern)) {}

  Automaton compile() {
    const size_t entry = add_places(regex_, kAccept);
    for (const auto& [first, end] : word_characters()) firsts_.insert({first, end});
    firsts_.erase(kCodePoints);
    Automaton automaton{.firsts = {std::next(firsts_.begin()), firsts_.end()}};
    number_of({});
    for (const int32_t character : firsts_) automaton.starts.push_back(number_of({{entry}, neighbour_of(character)}));
    automaton.starts.push_back(number_of({{entry}, Neighbour::kOther}));
    for (size_t state = 0; state < states_.size(); ++state) {
      for (const int32_t character : firsts_) automaton.moves.push_back(move(*states_[state], character));
      automaton.moves.push_back(static_cast<int32_t>(2 * state));
    }
    return automaton;
  }

 private:
  // A place in the pattern: a character or an assertion to pass, or with no test a fork.
  struct Place {
    const Regex* test = nullptr;
    std::vector<size_t> next;
  };
  using State = std::pair<std::set<size_t>, Neighbour>;

  static constexpr size_t kAccept = 0;

  void count_work() {
    if (++work_ > kMostWork) unsupported("the pattern \"", pattern_, "\" is too complex to make a table of");
  }

  size_t add(Place place) {
    count_work();
    places_.push_back(std::move(place));
    return places_.size() - 1;
  }

  // Returns the place from which `regex` leads on to `next`.
  size_t add_places(const Regex& regex, size_t next) {
    count_work();
    if (regex.kind == Kind::kSequence) {
      for (const Regex& part : regex.parts | std::views::reverse) next = add_places(part, next);
      return next;
    }
    if (regex.kind == Kind::kChoice) {
      Place fork;
      for (const Regex& part : regex.parts) fork.next.push_back(add_places(part, next));
      return add(fork);
    }
    if (regex.kind != Kind::kRepeat) {
      for (const auto& [first, end] : regex.characters) firsts_.insert({first, end});
      return add({&regex, {next}});
    }
    size_t entry = next;
    if (regex.most < 0) {
      entry = add({nullptr, {next}});
      const size_t body = add_places(regex.parts[0], entry);
      places_[entry].next.push_back(body);
    }
    for (int i = regex.least; i < regex.most; ++i) entry = add({nullptr, {next, add_places(regex.parts[0], entry)}});
    for (int i = 0; i < regex.least; ++i) entry = add_places(regex.parts[0], entry);
    return entry;
  }

  int32_t number_of(State state) {
    if (state.first.empty()) state.second = Neighbour::kEdge;
    const auto [found, is_new] = numbers_.emplace(std::move(state), static_cast<int32_t>(states_.size()));
    if (is_new) states_.push_back(&found->first);
    return found->second;
  }

  int32_t move(const State& from, int32_t character) {
    State to = {{}, neighbour_of(character)};
    std::set<size_t> reached = from.first;
    count_work();
    for (std::vector<size_t> open(reached.begin(), reached.end()); !open.empty(); count_work()) {
      const Place& place = places_[open.back()];
      open.pop_back();
      if (place.test != nullptr && place.test->kind == Kind::kCharacter) {
        if (character != 0 && contains(place.test->characters, character)) to.first.insert(place.next[0]);
      } else if (place.test == nullptr || holds(place.test->kind, from.second, to.second)) {
        for (const size_t next : place.next) {
          if (reached.insert(next).second) open.push_back(next);
        }
      }
    }
    return 2 * number_of(std::move(to)) + (reached.contains(kAccept) ? 1 : 0);
  }

  const std::string& pattern_;
  const Regex regex_;
  std::vector<Place> places_ = {Place{}};
  std::set<int32_t> firsts_ = {0, 1, '\n', '\n' + 1};
  std::map<State, int32_t> numbers_;
  std::vector<const State*> states_;
  size_t work_ = 0;
};

}  // namespace

bool Automaton::can_match_nothing() const {
  for (const int32_t start : starts) {
    for (size_t symbol = 0; symbol < symbols(); ++symbol) {
      if (moves[start * symbols() + symbol] % 2 != 0) return true;
    }
  }
  return false;
}

Automaton compile_regex(const std::string& pattern) { return Compiler(pattern).compile(); }

}  // namespace mote::convert
