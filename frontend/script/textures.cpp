#include "frontend/script/textures.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/script/buffers.h"
#include "frontend/script/declarations.h"
#include "frontend/script/expressions.h"
#include "frontend/script/handlers.h"
#include "frontend/script/memories.h"
#include "frontend/script/suggest.h"
#include "frontend/script/typing.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::frontend {
namespace {

/// Where the axes of the height, of the width and of the channel start. Those before them make the layer.
struct Split {
  size_t height, width, channel;
};

Split split_axes(std::string_view scope, size_t rank, bool is_array) {
  const size_t channel = rank - 1;
  size_t width = scope == "global.texture-weight" ? 1
                 : scope == "global.texture-nhwc" ? (rank > 3 || is_array ? 2 : 1)
                                                  : std::max<size_t>(rank, 2) - 2;
  width = std::min(width, channel);
  // An image array of two axes has a layer for each row.
  if (is_array && width == 0) return {channel, channel, channel};
  return {is_array ? width - 1 : 0, width, channel};
}

void check_scope(const std::string& scope, Location location) {
  const std::vector<std::string_view> known = {"global.texture", "global.texture-weight", "global.texture-nhwc"};
  if (std::ranges::count(known, scope) != 0) return;
  throw ProgramError(location, fmt::format("`{}` is not a texture scope", scope), suggest(scope, known));
}

int texel_lanes(Type element, int64_t lanes, bool is_array, Location location) {
  const bool is_packed = is_array && (lanes == 64 / element.bits || lanes == 128 / element.bits);
  if (is_packed || ((lanes == 4 || lanes == 1) && element.bits <= 32 && !element.is_bool()))
    return static_cast<int>(lanes);
  throw ProgramError(
      location, fmt::format("a texel cannot hold {} elements of `{}`", lanes, to_string(element)),
      is_array ? "a texture's last axis must fill 64 or 128 bits" : "a texture's last axis must be 4 or 1");
}

Exprs image_shape(const ir::Image& image) {
  Exprs shape = {image.height, image.width, ir::int32(image.lanes)};
  if (image.is_array) shape.insert(shape.begin(), image.layers);
  return shape;
}

/// The texture and the coordinates of a load or a store. The channel is left to add.
Element texel(const Call& call) {
  Context& context = call.context;
  const Location location = call.node.location;
  const size_t own = call.name == "texture2d_load" && call.find("channel") != nullptr ? 0 : 1;
  const bool is_array = call.rest().size() > own;
  call.require_rest(own + (is_array ? 2 : 0));
  PointerStorage& storage = *call.buffer("texture")->storage;
  const int64_t bits = is_array ? evaluate_constant(context, *call.rest()[1]) : 0;
  if (!storage.memory && storage.is_parameter) size_parameter(context, storage, bits);
  const ir::Memory& memory = accessed_memory(context, storage, location);
  if (memory->scope != ir::Scope::Texture) {
    throw ProgramError(call["texture"].location, fmt::format("`{}` is a plain buffer, and not a texture", memory->name),
                       "index it, or declare it with `scope=\"global.texture\"`");
  }
  const ir::Image& image = memory->image;
  if (is_array != image.is_array) {
    call.fail(fmt::format("the texture `{}` is {}, but this call has the arguments of {}", memory->name,
                          image.is_array ? "an image array" : "a 2D image", is_array ? "an image array" : "a 2D image"),
              "from TVM 0.23 a layer and the texel's bits follow `x` and `y`");
  }
  if (is_array && bits != image.lanes * memory->type.bits) {
    throw ProgramError(call.rest()[1]->location, fmt::format("a texel of `{}` has {} bits, not {}", memory->name,
                                                             image.lanes * memory->type.bits, bits));
  }
  Exprs indices = {call.integer("x"), call.integer("y"),
                   is_array ? evaluate_integer(context, *call.rest()[0]) : to_expr(int64_t{0}, {})};
  return {memory, std::move(indices), memory->type, location};
}

void set_channel(Element& element, const Expr& channel, Location location) {
  if (!channel->type.is_integer()) throw mismatch(location, "an integer channel", channel);
  element.indices.push_back(channel);
  element.type = element.type.with_lanes(channel->type.lanes);
}

/// TVM drops the channel of a store. It is the variable of the innermost loop that could have been one.
Expr recover_channel(Context& context, const Element& element) {
  const int lanes = element.memory->image.lanes;
  if (lanes == 1) return ir::int32(0);
  const std::unordered_set<ir::Var> coordinates = context.dependencies(element.indices);
  for (auto loop = context.loops.rbegin(); loop != context.loops.rend(); ++loop) {
    if (constant_value(loop->min) == 0 && constant_value(loop->extent) == lanes && !coordinates.contains(loop->var)) {
      return ir::ref(loop->var);
    }
  }
  context.stores_without_channel.emplace_back(element.memory, element.location);
  return ir::int32(0);
}

}  // namespace

void shape_texture(const Context& context, ir::MemoryNode& memory, const std::string& scope, bool is_parameter) {
  check_scope(scope, context.location);
  const Exprs& shape = memory.shape;
  const auto lanes = shape.size() < 2 ? std::nullopt : ir::as_int(shape.back());
  if (!lanes) throw ProgramError(context.location, "a texture needs at least two axes, of which the last is constant");
  const bool is_array = context.uses_image_arrays;
  const Split split = split_axes(scope, shape.size(), is_array);
  const auto product = [&](size_t first, size_t end) { return volume(std::span(shape).subspan(first, end - first)); };
  memory.texture_scope = scope;
  memory.image = {.width = product(split.width, split.channel),
                  .height = product(split.height, split.width),
                  .layers = product(0, split.height),
                  .lanes = texel_lanes(memory.type, *lanes, is_array, context.location),
                  .is_array = is_array};
  if (!is_parameter) make_temporary_texture(memory);
}

void make_temporary_texture(ir::MemoryNode& memory) {
  // As `T.nd_mem_alloc_with_scope` would make it, so that the printer need know only that form.
  if (!memory.image.is_array) memory.image.lanes = 4;
  memory.shape = image_shape(memory.image);
}

void create_texture(Context& context, PointerStorage& storage, const NewTexture& texture, Type element) {
  const bool is_array = texture.extents.size() == 3;
  const int lanes = texel_lanes(element, is_array ? texture.texel_bits / element.bits : 4, is_array, context.location);
  const ir::Image image{texture.extents[0], texture.extents[1], is_array ? texture.extents[2] : ir::int32(1), lanes,
                        is_array};
  storage.memory = std::make_shared<const ir::MemoryNode>(ir::MemoryNode{.name = storage.name,
                                                                         .type = element,
                                                                         .scope = ir::Scope::Texture,
                                                                         .shape = image_shape(image),
                                                                         .image = image,
                                                                         .texture_scope = texture.scope,
                                                                         .location = context.location});
  storage.scope = texture.scope;
  storage.shape.clear();
  context.emit(ir::Alloc{storage.memory});
}

Exprs texel_of_indices(const ir::MemoryNode& texture, const Exprs& shape, const Exprs& indices) {
  const Split split = split_axes(texture.texture_scope, indices.size(), texture.image.is_array);
  const auto linear = [&](size_t first, size_t end) {
    Expr sum = ir::int32(0);
    for (size_t axis = first; axis < end; ++axis)
      sum = axis == first ? indices[axis] : sum * shape[axis] + indices[axis];
    return sum;
  };
  return {linear(split.width, split.channel), linear(split.height, split.width), linear(0, split.height),
          indices.back()};
}

Exprs texel_of_element(const ir::MemoryNode& texture, Type type, const Expr& index, Location location) {
  const ir::Image& image = texture.image;
  const Expr base = ir::dense_base(index);
  if (type.element() != texture.type || !base || image.lanes % type.lanes != 0 || !is_multiple(base, type.lanes)) {
    throw ProgramError(location,
                       fmt::format("this access to the texture `{}` may not be within one texel", texture.name),
                       "index it by its own axes and type, or use `T.texture2d_load` and `T.texture2d_store`");
  }
  const Expr position = ir::floor_div(base, image.lanes);
  const Expr row = ir::floor_div(position, image.width);
  const Expr channel = type.lanes == image.lanes ? ir::int32(0) : ir::floor_mod(base, image.lanes);
  return {ir::floor_mod(position, image.width), image.is_array ? ir::floor_mod(row, image.height) : row,
          image.is_array ? ir::floor_div(row, image.height) : ir::int32(0), ir::dense(channel, type.lanes)};
}

void check_channels(Context& context, const ir::Function& function) {
  if (context.stores_without_channel.empty()) return;
  std::unordered_set<ir::Memory> needs_all;
  for (const ir::Parameter& parameter : function.parameters) {
    if (const auto* memory = std::get_if<ir::Memory>(&parameter)) needs_all.insert(*memory);
  }
  ir::visit_accesses(function.body, [&](const ir::Access& access) {
    if (!access.is_write && constant_value(access.indices.back()) != 0) needs_all.insert(access.memory);
  });
  for (const auto& store : context.stores_without_channel) {
    if (needs_all.erase(store.first) == 0) continue;
    context.attempt([&] {
      throw ProgramError(store.second,
                         fmt::format("this stores one value in a texel of `{}`, and nothing shows which channel it is",
                                     store.first->name),
                         "store a whole texel, add `channel=`, or dump before the channel's loop is unrolled");
    });
  }
}

Value allocate_texture(const Call& call) {
  NewTexture texture{.scope = call.string("scope")};
  check_scope(texture.scope, call["scope"].location);
  const Node& shape = call["shape"];
  const bool is_array = call.find("channel_size") != nullptr;
  std::vector<const Node*> extents;
  if (shape.calls("tvm_stack_make_shape")) {
    std::ranges::copy_if(shape.children.subspan(1), std::back_inserter(extents),
                         [](const Node* node) { return node->kind != Node::Keyword; });
  }
  texture.extents = evaluate_extents(call.context, extents);
  if (texture.extents.size() != (is_array ? 3 : 2)) {
    throw ProgramError(shape.location,
                       fmt::format("expected `T.tvm_stack_make_shape(width, height{})`", is_array ? ", layers" : ""));
  }
  if (std::ranges::any_of(texture.extents, [](const Expr& extent) { return ir::as_int(extent).value_or(1) <= 0; })) {
    throw ProgramError(shape.location, "a texture's extents must be positive");
  }
  if (is_array) texture.texel_bits = call.constant("channel_size");
  return std::make_shared<const NewTexture>(std::move(texture));
}

Value texture_load(const Call& call) {
  Element element = texel(call);
  const Node* literal = call.find("channel");
  const Node& node = literal != nullptr ? *literal : *call.rest().back();
  Expr channel = evaluate_expr(call.context, node);
  // Before 0.23 any ramp means the whole texel.
  if (literal == nullptr && channel->op == Op::Ramp && !element.memory->image.is_array &&
      !(channel->type.lanes == 4 && ir::is_constant(channel->args[0], 0) && ir::dense_base(channel))) {
    channel = ir::dense(ir::int32(0), 4);
  }
  set_channel(element, channel, node.location);
  // Only 0.11 prints the type, which may have more lanes than the channel.
  const int lanes = call.find("dtype") != nullptr ? call.type("dtype").lanes : element.type.lanes;
  return cast_to(element.type.with_lanes(lanes), load(element), call.node.location);
}

Value texture_store(const Call& call) {
  call.require_root();
  Element element = texel(call);
  const Node& node = *call.rest().back();
  const Value value = evaluate(call.context, node);
  const Expr channel = call.find("channel") != nullptr ? call.expr("channel")
                       : to_expr(value, node.location)->type.is_vector()
                           ? ir::dense(ir::int32(0), element.memory->image.lanes)
                           : recover_channel(call.context, element);
  set_channel(element, channel, call.node.location);
  store(call.context, element, value, node.location);
  return {};
}

}  // namespace tir2cl::frontend
