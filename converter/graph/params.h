// Makes nodes by their slots' contracts. Parameters are the flatbuffers object type of the contract's table, fb::NameT.
#pragma once

#include <array>
#include <bit>

#include "converter/graph/node.h"
#include "flatbuffers/flatbuffers.h"

namespace mote::convert {

template <class Object>
Bytes pack_params(const Object& object) {
  flatbuffers::FlatBufferBuilder builder(128);
  builder.Finish(Object::TableType::Pack(builder, &object));
  return {builder.GetBufferPointer(), builder.GetBufferPointer() + builder.GetSize()};
}

template <class Object>
Object unpack_params(const Node& node) {
  Object object;
  flatbuffers::GetRoot<typename Object::TableType>(node.params.data())->UnPackTo(&object);
  return object;
}

template <const auto& kContract>
using InputsOf = typename std::remove_cvref_t<decltype(kContract)>::template Inputs<Value>;

// As in `make_node(slot::gather, {.x = table, .indices = ids}, along)`.
template <const auto& kContract, class... Object>
Node make_node(const SlotOf<kContract>& slot, const InputsOf<kContract>& inputs, const Object&... params) {
  using Params = typename std::remove_cvref_t<decltype(kContract)>::Params;
  static_assert((std::is_same_v<typename Object::TableType, Params> && ...), "the slot has another table");
  const auto list = std::bit_cast<std::array<Value, sizeof inputs / sizeof(Value)>>(inputs);
  Node node{.primitive = &kContract, .kernel = &slot, .inputs = {list.begin(), list.end()}};
  while (!node.inputs.empty() && !node.inputs.back()) node.inputs.pop_back();
  ((node.params = pack_params(params)), ...);
  return node;
}

}  // namespace mote::convert
