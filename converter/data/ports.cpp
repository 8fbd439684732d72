#include "converter/data/ports.h"

#include <algorithm>
#include <set>
#include <utility>

#include "converter/data/messages.h"

namespace mote::convert {
namespace {

using Containers = std::span<const Container>;

std::vector<DataPort> read_ports(const mote_model* model, decltype(mote_input_port) get_port,
                                 decltype(mote_input_dim_name) get_dim_name) {
  std::vector<DataPort> ports;
  mote_port port;
  for (uint32_t index = 0; get_port(model, index, &port); ++index) {
    OnnxType type{.element = static_cast<Type>(port.type), .key = static_cast<Type>(port.key_type)};
    for (const uint8_t container : std::span(port.containers, port.container_count)) {
      type.containers.push_back(static_cast<Container>(container));
    }
    if (port.rank >= 0) type.shape.emplace();
    for (int32_t axis = 0; axis < port.rank; ++axis) {
      const char* name = get_dim_name(model, index, static_cast<uint32_t>(axis));
      type.shape->push_back({port.dims[axis], name ? name : ""});
    }
    ports.push_back({port.name, type, port.scale, port.zero_point});
  }
  return ports;
}

// The least that a type allows, to stand for the content of an empty optional.
OnnxValue placeholder(const OnnxType& type, Containers containers) {
  if (!containers.empty() && containers[0] != Container::kMap) return {.container = containers[0]};
  const auto filled = [](Type element, const Ints& dims) {
    Array array{.type = element, .dims = dims};
    if (element != Type::kString) return Array::of_bytes(element, dims, Bytes(array.count() * size_of(element)));
    array.strings.resize(array.count());
    return array;
  };
  if (!containers.empty()) return {Container::kMap, filled(type.key, {0}), {{.tensor = filled(type.element, {0})}}};
  Ints dims;
  for (const auto& dim : type.shape.value_or(std::vector<OnnxDim>())) {
    dims.push_back(dim.size < 0 ? 1 : dim.size);
  }
  return {.tensor = filled(type.element, dims)};
}

class PartWriter {
 public:
  explicit PartWriter(const DataPort& port) : port_(port) {}

  void add(const OnnxValue& value, Containers containers) {
    expect(containers.empty() ? !value.container : value.container == containers[0]);
    if (containers.empty()) return add_tensor(value.tensor, port_.type.element);
    if (containers[0] == Container::kSequence) return add_sequence(value.items);
    if (containers[0] == Container::kMap) {
      add_tensor(value.tensor, port_.type.key);
      return add_tensor(value.items[0].tensor, port_.type.element);
    }
    parts.push_back(Array::of_bytes(Type::kBool, {}, {!value.items.empty()}));
    const Containers inner = containers.subspan(1);
    add(value.items.empty() ? placeholder(port_.type, inner) : value.items[0], inner);
  }

  Session::Parts parts;

 private:
  void expect(bool matches) const {
    if (!matches) bad_input("input \"", port_.name, "\" must be ", describe(port_.type));
  }

  void add_tensor(const Array& tensor, Type type) {
    if (tensor.type != type) bad_input("input \"", port_.name, "\" must be ", type, ", not ", tensor.type);
    for (Array& part : type == Type::kString ? string_parts(tensor) : Session::Parts{tensor}) {
      parts.push_back(std::move(part));
    }
  }

  void add_sequence(const std::vector<OnnxValue>& items) {
    size_t rank = items.empty() && port_.type.shape ? port_.type.shape->size() : 0;
    for (const OnnxValue& item : items) rank = std::max(rank, item.tensor.dims.size());
    Array elements{.type = port_.type.element, .dims = {0}};
    Bytes bytes;
    Ints shapes;
    for (const auto& [container, tensor, nested] : items) {
      expect(!container && tensor.type == elements.type);
      elements.dims[0] += static_cast<int64_t>(tensor.count());
      elements.strings.insert(elements.strings.end(), tensor.strings.begin(), tensor.strings.end());
      if (tensor.bytes) bytes.insert(bytes.end(), tensor.bytes->begin(), tensor.bytes->end());
      shapes.insert(shapes.end(), tensor.dims.begin(), tensor.dims.end());
      shapes.insert(shapes.end(), rank - tensor.dims.size(), -1);
    }
    elements.bytes = std::make_shared<Bytes>(std::move(bytes));
    add_tensor(elements, elements.type);
    parts.push_back(Array::of<int64_t>({static_cast<int64_t>(items.size()), static_cast<int64_t>(rank)}, shapes));
  }

  const DataPort& port_;
};

// Trusts nothing about the parts, since the model file decides what they are.
class PartReader {
 public:
  PartReader(const Session::Parts& parts, const DataPort& port) : parts_(parts), port_(port) {}

  OnnxValue take(Containers containers) {
    if (containers.empty()) return {.tensor = take_tensor(port_.type.element)};
    if (containers[0] == Container::kMap) {
      Array keys = take_tensor(port_.type.key);
      return {Container::kMap, std::move(keys), {take({})}};
    }
    if (containers[0] == Container::kSequence) return containers.size() > 1 ? take_maps() : take_sequence();
    const Array present = take_tensor(Type::kBool);
    expect(present.count() == 1);
    if (!present.to_ints()[0]) return {.container = Container::kOptional};
    return {.container = Container::kOptional, .items = {take(containers.subspan(1))}};
  }

 private:
  void expect(bool holds) const {
    if (!holds) invalid("the model file is malformed: output \"", port_.name, "\" is not as it declares");
  }

  Array take_tensor(Type type) {
    if (type == Type::kString) {
      const Array rows = take_tensor(Type::kInt32);
      return strings_from_parts(rows, take_tensor(Type::kUInt8));
    }
    expect(next_ < parts_.size() && parts_[next_].type == type);
    return parts_[next_++];
  }

  // The next tensor of this shape among `elements`, from `offset` on.
  Array cut(const Array& elements, const Ints& dims, size_t& offset) const {
    double count = 1;
    for (const int64_t dim : dims) {
      expect(dim >= 0);
      count *= static_cast<double>(dim);
    }
    expect(count <= static_cast<double>(elements.count() - offset));
    const size_t begin = std::exchange(offset, offset + static_cast<size_t>(count));
    if (elements.type == Type::kString) {
      return {.type = elements.type,
              .dims = dims,
              .strings = {elements.strings.data() + begin, elements.strings.data() + offset}};
    }
    const uint8_t* bytes = elements.bytes->data();
    const size_t width = size_of(elements.type);
    return Array::of_bytes(elements.type, dims, Bytes(bytes + begin * width, bytes + offset * width));
  }

  OnnxValue take_sequence() {
    const Array elements = take_tensor(port_.type.element);
    const Array shapes = take_tensor(Type::kInt64);
    expect(shapes.dims.size() == 2 && (shapes.dims[1] != 0 || static_cast<size_t>(shapes.dims[0]) <= elements.count()));
    OnnxValue sequence{.container = Container::kSequence};
    const int64_t* shape = shapes.view<int64_t>().data();
    size_t offset = 0;
    for (int64_t i = 0; i < shapes.dims[0]; ++i, shape += shapes.dims[1]) {
      sequence.items.push_back(
          {.tensor = cut(elements, Ints(shape, std::find(shape, shape + shapes.dims[1], -1)), offset)});
    }
    return sequence;
  }

  OnnxValue take_maps() {
    const Array keys = take_tensor(port_.type.key);
    const Array values = take_tensor(port_.type.element);
    expect(values.dims.size() == 2);
    OnnxValue sequence{.container = Container::kSequence};
    size_t offset = 0;
    for (int64_t i = 0; i < values.dims[0]; ++i) {
      sequence.items.push_back({Container::kMap, keys, {{.tensor = cut(values, keys.dims, offset)}}});
    }
    return sequence;
  }

  const Session::Parts& parts_;
  const DataPort& port_;
  size_t next_ = 0;
};

}  // namespace

std::optional<Container> DataPort::outermost() const {
  return type.containers.empty() ? std::nullopt : std::optional(type.containers[0]);
}

std::vector<DataPort> input_ports(const mote_model* model) {
  std::vector<DataPort> ports = read_ports(model, mote_input_port, mote_input_dim_name);
  for (uint32_t pair = 0, output = 0, input = 0; mote_stored_state(model, pair, &output, &input); ++pair) {
    ports[input].is_state = true;
  }
  return ports;
}

std::vector<DataPort> output_ports(const mote_model* model) {
  return read_ports(model, mote_output_port, mote_output_dim_name);
}

std::vector<DataPort> input_ports(const OnnxModel& model) {
  std::set<std::string> initializers;
  for (const auto& [name, array] : model.graph.initializers) initializers.insert(name);
  std::vector<DataPort> ports;
  for (const auto& [name, type] : model.graph.inputs) {
    if (!initializers.contains(name)) ports.push_back({name, type});
  }
  return ports;
}

size_t find_input(const std::vector<DataPort>& inputs, const std::string& name) {
  std::vector<std::string> names;
  for (const DataPort& port : inputs) {
    if (port.name == name) return names.size();
    names.push_back(text_of("\"", port.name, "\""));
  }
  bad_input("the model has no input \"", name, "\". It has ", names.empty() ? "none" : joined(names));
}

std::string describe(const OnnxType& type) {
  std::string text;
  for (const Container container : type.containers) {
    if (container == Container::kMap) return text_of(text, "map from ", type.key, " to ", type.element);
    text += container == Container::kSequence ? "sequence of " : "optional ";
  }
  if (!type.shape) return text_of(text, type.element, " of any shape");
  std::vector<std::string> dims;
  for (const auto& [size, name] : *type.shape) dims.push_back(size >= 0 ? text_of(size) : name.empty() ? "?" : name);
  return text_of(text, type.element, " [", joined(dims), "]");
}

Session::Parts to_parts(const OnnxValue& value, const DataPort& port) {
  // State that was left out.
  if (port.is_state && value.container) return {};
  PartWriter writer(port);
  writer.add(value, port.type.containers);
  return writer.parts;
}

OnnxValue from_parts(const Session::Parts& parts, const DataPort& port) {
  return PartReader(parts, port).take(port.type.containers);
}

}  // namespace mote::convert
