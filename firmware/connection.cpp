#include "firmware/connection.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "firmware/bytes.h"
#include "firmware/host/messages.h"

namespace mote::firmware {
namespace {

using convert::Bytes;
using protocol::Answer;
using protocol::Request;
using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr auto kGreetingPatience = 5s;
constexpr auto kGreetingInterval = 100ms;
constexpr auto kPatience = 30s;
constexpr auto kStartPatience = 2min;
constexpr auto kRunPatience = 10min;
// What a byte may take: ten times as long as at 115200 baud, since a busy emulator is slower than the wire.
constexpr auto kPatiencePerByte = 1ms;

uint32_t checksum_of(std::span<const uint8_t> bytes) {
  return std::accumulate(bytes.begin(), bytes.end(), protocol::kChecksumStart, protocol::checksum_with);
}

Connection::Frame decode(std::span<const uint8_t> escaped) {
  Bytes bytes;
  for (size_t i = 0; i < escaped.size(); ++i) {
    const bool is_escape = escaped[i] == protocol::kEscape && i + 1 < escaped.size();
    bytes.push_back(is_escape ? escaped[++i] ^ protocol::kEscapeBit : escaped[i]);
  }
  uint32_t checksum = 0;
  if (bytes.size() <= sizeof checksum) return {Answer::kGarbled};
  const auto body = std::span(bytes).first(bytes.size() - sizeof checksum);
  std::memcpy(&checksum, &bytes[body.size()], sizeof checksum);
  if (checksum != checksum_of(body)) return {Answer::kGarbled};
  return {static_cast<Answer>(body[0]), Bytes(body.begin() + 1, body.end())};
}

}  // namespace

uint32_t Connection::Frame::word(size_t index) const {
  uint32_t value = 0;
  if (fields.size() < (index + 1) * sizeof value) fail("the board's answer is too short");
  std::memcpy(&value, &fields[index * sizeof value], sizeof value);
  return value;
}

// The image may still be starting, or be in the middle of an earlier conversation, so the greeting is repeated. Each
// has a number of its own, and only the answer to the last shows that nothing else is on its way.
Connection::Connection(std::unique_ptr<Channel> channel, std::string peer, bool is_starting)
    : channel_(std::move(channel)), peer_(std::move(peer)) {
  if (is_starting && !receive(kStartPatience)) fail(peer_, " does not start");
  const auto deadline = Clock::now() + (is_starting ? kPatience : kGreetingPatience);
  auto number = static_cast<uint32_t>(deadline.time_since_epoch().count());
  for (auto interval = kGreetingInterval; Clock::now() < deadline; interval += kGreetingInterval) {
    send(Request::kHello, {++number}, {});
    while (const auto frame = Clock::now() < deadline ? receive(interval) : std::nullopt) {
      if (frame->answer == Answer::kFault) fail(peer_, " reports a processor fault");
      if (frame->answer != Answer::kDone || frame->fields.size() < 8 || frame->word(0) != number) continue;
      if (frame->word(1) != protocol::kVersion) fail(peer_, " holds an image from another version of mote");
      model_checksum_ = frame->word(2);
      return;
    }
  }
  fail(peer_, " does not answer: is it running an image from `mote firmware`?");
}

void Connection::send(Request request, const std::vector<uint32_t>& words, std::span<const uint8_t> bytes) {
  Bytes body = {static_cast<uint8_t>(request)};
  for (const uint32_t word : words) append_word(body, word);
  body.insert(body.end(), bytes.begin(), bytes.end());
  append_word(body, checksum_of(body));

  Bytes frame = {protocol::kFlag};
  for (const uint8_t byte : body) {
    const bool is_special = byte == protocol::kFlag || byte == protocol::kEscape;
    if (is_special) frame.push_back(protocol::kEscape);
    frame.push_back(is_special ? byte ^ protocol::kEscapeBit : byte);
  }
  frame.push_back(protocol::kFlag);
  channel_->write(frame);
}

std::optional<Connection::Frame> Connection::receive(std::chrono::milliseconds patience) {
  auto deadline = Clock::now() + patience;
  for (size_t searched = 0;;) {
    const auto flag = std::find(pending_.begin() + static_cast<ptrdiff_t>(searched), pending_.end(), protocol::kFlag);
    if (flag != pending_.end()) {
      const Bytes escaped(pending_.begin(), flag);
      pending_.erase(pending_.begin(), flag + 1);
      if (!escaped.empty()) return decode(escaped);
      continue;
    }
    searched = pending_.size();
    const auto left = std::chrono::duration_cast<std::chrono::milliseconds>(deadline - Clock::now());
    if (left <= 0ms) return {};
    uint8_t buffer[4096];
    const size_t count = channel_->read(buffer, static_cast<int>(left.count()));
    if (count == 0 && channel_->ended()) fail(peer_, " has stopped");
    pending_.insert(pending_.end(), buffer, buffer + count);
    // A long answer earns more time, but endless chatter from some other firmware must not.
    if (patience >= kPatience) deadline += count * kPatiencePerByte;
  }
}

Connection::Frame Connection::ask(Request request, const std::vector<uint32_t>& words, std::span<const uint8_t> bytes) {
  send(request, words, bytes);
  const bool runs = request == Request::kRun || request == Request::kProfile;
  return answer(runs ? kRunPatience : kPatience + bytes.size() * kPatiencePerByte);
}

Connection::Frame Connection::next() { return answer(kRunPatience); }

Connection::Frame Connection::answer(std::chrono::milliseconds patience) {
  auto frame = receive(patience);
  if (!frame) fail(peer_, " has stopped answering");
  if (frame->answer == Answer::kFault) fail(peer_, " reports a processor fault, or that its stack ran out");
  if (frame->answer == Answer::kStarted) fail(peer_, " was reset");
  if (frame->answer != Answer::kDone && frame->answer != Answer::kFailed && frame->answer != Answer::kStep) {
    fail("bytes were lost or damaged on the way to or from ", peer_);
  }
  return std::move(*frame);
}

}  // namespace mote::firmware
