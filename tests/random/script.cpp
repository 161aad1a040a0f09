#include "tests/random/script.h"

namespace tir2cl::random {

Tensor Script::add_parameter(Tensor tensor) {
  const std::string name = fresh("p");
  const std::string type = to_string(tensor.type);
  parameters_ += parameters_.empty() ? "" : ", ";
  if (tensor.is_texture()) {
    parameters_ += fmt::format("{}_handle: T.handle", name);
    declarations_ +=
        fmt::format("    {0} = T.match_buffer({0}_handle, ({1}, {2}, 4), \"{3}\", scope=\"global.texture\")\n", name,
                    tensor.height(), tensor.width, type);
  } else {
    parameters_ += fmt::format("{}: T.Buffer(({},), \"{}\")", name, tensor.size, type);
  }
  tensor.name = tensor.is_texture() ? name + ".data" : name;
  return tensor;
}

std::string Script::add_scalar(ir::Type type) {
  std::string name = fresh("s");
  parameters_ += fmt::format("{}{}: T.{}", parameters_.empty() ? "" : ", ", name, to_string(type));
  return name;
}

Tensor Script::add_temporary(Tensor tensor) {
  tensor.name = fresh("t");
  const std::string type = to_string(tensor.type);
  allocations_ +=
      tensor.is_texture()
          ? fmt::format(
                "    {}: T.handle(\"{}\", \"global.texture\") = T.nd_mem_alloc_with_scope(\"global.texture\", "
                "T.int64(2), T.tvm_stack_make_shape({}, {}))\n",
                tensor.name, type, tensor.width, tensor.height())
          : fmt::format("    {} = T.decl_buffer(({},), \"{}\")\n", tensor.name, tensor.size, type);
  return tensor;
}

Tensor Script::allocate(Tensor tensor, std::string_view scope) {
  tensor.name = fresh(scope);
  line(R"({} = T.decl_buffer(({},), "{}", scope="{}"))", tensor.name, tensor.size, to_string(tensor.type), scope);
  return tensor;
}

std::string Script::open_thread(std::string_view tag, int extent) {
  std::string name = fresh(tag == "vthread" ? "v" : fmt::format("{}{}", tag.front(), tag.back()));
  open(R"(with T.launch_thread("{}", {}) as {}:)", tag, extent, name);
  return name;
}

std::string Script::open_loop(std::string_view kind, int extent) {
  std::string name = fresh("i");
  open("for {} in {}({}):", name, kind, extent);
  return name;
}

std::string Script::text(const std::string& name) const {
  return fmt::format("@T.prim_func\ndef {}({}):\n    T.func_attr({{\"tir.noalias\": T.bool(True)}})\n{}{}{}", name,
                     parameters_, declarations_, allocations_, body_);
}

std::string broadcast(const std::string& value, int lanes) {
  return lanes == 1 ? value : fmt::format("T.Broadcast({}, {})", value, lanes);
}

std::string literal(ir::Type type, double value) {
  const std::string name = to_string(type.element());
  return broadcast(type.is_float() ? fmt::format("T.{}({})", name, value)
                                   : fmt::format("T.{}({})", name, static_cast<int64_t>(value)),
                   type.lanes);
}

std::string slice(const std::string& first, int lanes) {
  return lanes == 1 ? first : fmt::format("{0}:{0} + {1}", first, lanes);
}

namespace {

std::string texel_at(const Tensor& texture, const std::string& position) {
  return fmt::format("{0}, ({1}) // 4 % {2}, ({1}) // {3}", texture.name, position, texture.width, texture.width * 4);
}

}  // namespace

std::string read(const Tensor& tensor, const std::string& position, int lanes) {
  if (!tensor.is_texture()) return fmt::format("{}[{}]", tensor.name, slice(position, lanes));
  return fmt::format("T.texture2d_load({}, {})", texel_at(tensor, position),
                     lanes == 1 ? "(" + position + ") % 4" : "T.Ramp(0, 1, 4)");
}

std::string write(const Tensor& tensor, const std::string& position, int lanes, const std::string& value) {
  if (!tensor.is_texture()) return fmt::format("{} = {}", read(tensor, position, lanes), value);
  return fmt::format("T.texture2d_store({}, {})", texel_at(tensor, position), value);
}

}  // namespace tir2cl::random
