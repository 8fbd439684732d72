#include "converter/graph/weights.h"

#include <algorithm>
#include <unordered_set>

#include "converter/graph/storage.h"

namespace mote::convert {
namespace {

constexpr size_t kLargeBytes = 4096;
// Looking costs time for each constant, so it is put off until there is this much more.
constexpr uint64_t kBytesBetweenLooks = 1 << 20;
constexpr uint64_t kBytesForEachConstant = 1024;

size_t hash_of_sample(const Bytes& bytes) {
  constexpr size_t kSamples = 256;
  std::string sample = std::to_string(bytes.size());
  for (size_t at = 0; at < bytes.size(); at += bytes.size() / kSamples | 1) sample += static_cast<char>(bytes[at]);
  return std::hash<std::string>()(sample);
}

}  // namespace

void WeightPool::add(Value constant) {
  std::shared_ptr<const Bytes>& bytes = constant->bytes;
  if (bytes->size() < kLargeBytes) return;
  constants_.push_back(constant);
  std::weak_ptr<const Bytes>& latest = by_sample_[hash_of_sample(*bytes)];
  if (const auto earlier = latest.lock(); earlier && (earlier == bytes || *earlier == *bytes)) {
    bytes = earlier;
  } else {
    latest = bytes;
    added_bytes_ += bytes->size();
  }
}

bool WeightPool::has_grown() const {
  return added_bytes_ >= kBytesBetweenLooks + kBytesForEachConstant * constants_.size();
}

void WeightPool::free_unread(const Values& kept) {
  std::unordered_set<const ValueData*> held;
  for (const Value value : kept) held.insert(value.operator->());
  std::erase_if(constants_, [&](Value constant) {
    if (constant->uses != 0 || held.contains(constant.operator->())) return false;
    *constant.operator->() = {};
    return true;
  });
  added_bytes_ = 0;
}

std::shared_ptr<const Bytes> WeightPool::recall(const std::string& key) const {
  const auto found = folds_.find(key);
  const auto is_gone = [](const auto& bytes) { return bytes.expired(); };
  return found == folds_.end() || std::ranges::any_of(found->second, is_gone) ? nullptr : found->second.back().lock();
}

void WeightPool::remember(const std::string& key, const Values& inputs, Value result) {
  if (result->bytes->size() < kLargeBytes) return;
  std::vector<std::weak_ptr<const Bytes>>& fold = folds_[key] = {};
  for (const Value input : inputs) {
    if (input) fold.emplace_back(input->bytes);
  }
  fold.emplace_back(result->bytes);
}

void free_replaced_weights() {
  WeightPool& weights = Graph::active().storage().weights;
  if (weights.has_grown()) weights.free_unread({});
}

}  // namespace mote::convert
