// Moves a kernel's parameters between Node::params and the flatbuffers object type of its table (fb::NameT).
#pragma once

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

}  // namespace mote::convert
