#include "frontend/script/memories.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "frontend/script/buffers.h"
#include "frontend/script/suggest.h"
#include "frontend/script/textures.h"
#include "frontend/script/typing.h"
#include "ir/build.h"

namespace tir2cl::frontend {
namespace {

ir::Scope memory_scope(const Context& context, std::string_view scope) {
  if (is_texture_scope(scope)) return ir::Scope::Texture;
  const std::string_view rank = scope.substr(0, scope.find('.'));
  if (rank == "shared") return ir::Scope::Shared;
  if (rank == "local") return ir::Scope::Local;
  if (!rank.empty() && rank != "global") {
    const std::string near = suggest(scope, {"global", "shared", "local"});
    throw ProgramError(context.location, fmt::format("OpenCL has no memory scope `{}`", scope),
                       near.empty() ? "the scopes are `global`, `shared`, `local` and those of textures" : near);
  }
  // A device cannot allocate global memory, so this is one copy for whoever runs the allocation.
  const Surroundings& here = context.here;
  if (here.kernel == nullptr) return ir::Scope::Global;
  const bool is_whole_group = here.kernel->is_scheduled && here.item_loops == decltype(here.item_loops)();
  return is_whole_group ? ir::Scope::Shared : ir::Scope::Local;
}

/// If the strides only pad the inner axes, as `storage_align` does: the shape with that padding.
Exprs padded_shape(const Buffer& layout) {
  if (layout.strides.empty() || layout.offset || layout.type.is_vector() || ir::as_int(layout.strides.back()) != 1)
    return {};
  Exprs shape = layout.shape;
  for (size_t axis = 1; axis < shape.size(); ++axis) {
    const int64_t outer = ir::as_int(layout.strides[axis - 1]).value_or(0);
    const int64_t inner = ir::as_int(layout.strides[axis]).value_or(0);
    if (inner <= 0 || outer % inner != 0 || outer / inner < ir::as_int(shape[axis]).value_or(INT64_MAX)) return {};
    shape[axis] = to_expr(outer / inner, {});
  }
  return shape;
}

/// The shape of the scalars that hold `layout`.
Exprs memory_shape(const Context& context, const Buffer& layout, bool keeps_axes) {
  Exprs shape = layout.shape;
  if (const Exprs padded = padded_shape(layout); !padded.empty()) {
    shape = padded;
  } else if (!layout.strides.empty() || layout.offset) {
    // Gaps and offsets count as part of the memory, which then has one axis.
    const Exprs strides = strides_of(layout);
    Expr span = ir::int32(1);
    for (size_t axis = 0; axis < shape.size(); ++axis) span = ir::binary(Op::Max, span, shape[axis] * strides[axis]);
    span = span * layout.type.lanes;
    shape = {layout.offset ? layout.offset + span : span};
  } else if (layout.type.is_vector() && shape.size() == 1 && !keeps_axes) {
    shape[0] = shape[0] * layout.type.lanes;
  } else if (layout.type.is_vector()) {
    shape.push_back(ir::int32(layout.type.lanes));
  }
  double count = 1;
  for (const Expr& extent : layout.shape)
    count *= std::max(1.0, std::fabs(static_cast<double>(ir::as_int(extent).value_or(1))));
  const auto is_negative = [](const Expr& extent) { return ir::as_int(extent).value_or(0) < 0; };
  if (std::ranges::any_of(shape, is_negative))
    throw ProgramError(context.location, "this buffer has a negative extent");
  if (count > 0x1p48) throw ProgramError(context.location, "this buffer is larger than any device's memory");
  return shape;
}

/// The name of a handle's buffer, if it is not just the handle's with a number that the printer added.
std::string distinct_name(const std::string& buffer, const std::string& handle) {
  const bool is_numbered = buffer.starts_with(handle + "_") &&
                           buffer.find_first_not_of("0123456789", handle.size() + 1) == std::string::npos;
  return is_numbered || buffer == handle ? "" : buffer;
}

}  // namespace

void make_memory(const Context& context, PointerStorage& storage, const Buffer& layout, ir::Scope scope,
                 std::string buffer_name) {
  ir::MemoryNode memory{.name = storage.name,
                        .type = layout.type.element(),
                        .scope = scope,
                        .shape = memory_shape(context, layout, storage.is_parameter),
                        .location = context.location,
                        .buffer_name = std::move(buffer_name)};
  if (scope == ir::Scope::Texture && (layout.offset || !layout.strides.empty()))
    throw ProgramError(context.location, "a texture cannot have strides or an offset");
  if (scope == ir::Scope::Texture) shape_texture(context, memory, storage.scope, storage.is_parameter);
  storage.memory = std::make_shared<const ir::MemoryNode>(std::move(memory));
  storage.pointee = layout.type;
  const bool keeps_axes = !layout.offset && (layout.strides.empty() || !padded_shape(layout).empty());
  storage.shape = keeps_axes ? layout.shape : Exprs();
  storage.strides = layout.strides;
}

void place_parameter(Context& context, PointerStorage& storage, const Buffer& layout, const std::string& scope) {
  storage.scope = scope;
  const Override host(context.here, {});
  const ir::Scope where = memory_scope(context, scope);
  if (where != ir::Scope::Global && where != ir::Scope::Texture) {
    throw ProgramError(context.location,
                       fmt::format("the parameter `{}` cannot be in `{}` memory", storage.name, scope));
  }
  const bool is_named = context.target != nullptr && context.target->kind == Node::Name;
  make_memory(context, storage, layout, where,
              is_named ? distinct_name(std::string(context.target->text), storage.name) : "");
}

void size_parameter(Context& context, PointerStorage& storage, int64_t texel_bits) {
  const auto size = [&](const char* what) {
    return context.declare_variable(fmt::format("{}_{}", storage.name, what), ir::kInt32);
  };
  Buffer layout{.type = storage.pointee.value_or(ir::kFloat32).element()};
  const Override unnamed(context.target, nullptr);
  if (!is_texture_scope(storage.scope)) {
    layout.shape = {size("size")};
    return place_parameter(context, storage, layout, storage.scope);
  }
  if (context.uses_image_arrays) layout.shape.push_back(size("layers"));
  layout.shape.insert(layout.shape.end(), {size("height"), size("width"),
                                           to_expr(texel_bits != 0 ? texel_bits / layout.type.bits : 4, {})});
  place_parameter(context, storage, layout, "global.texture");
}

void allocate(Context& context, PointerStorage& storage, const Buffer& layout) {
  // A pipeline without texture lowering flattens a texture like any buffer, and leaves nothing of its image.
  if (is_texture_scope(storage.scope) && layout.shape.size() == 1) storage.scope = "global";
  make_memory(context, storage, layout, memory_scope(context, storage.scope));
  context.emit(ir::Alloc{storage.memory});
}

View allocate_scalar(Context& context, std::string_view name, Type type) {
  const Buffer scalar{.form = Buffer::Scalar,
                      .storage = std::make_shared<PointerStorage>(PointerStorage{std::string(name), "local"}),
                      .type = type,
                      .shape = {ir::int32(1)}};
  allocate(context, *scalar.storage, scalar);
  context.scalars_without_scope.push_back(scalar.storage->memory);
  return share(scalar);
}

std::shared_ptr<PointerStorage> storage_for(Context& context, const std::string& name) {
  const Value* earlier = context.names.find(name);
  const View* pointer = earlier != nullptr ? earlier->as<View>() : nullptr;
  if (pointer != nullptr && (*pointer)->storage->is_declared && (*pointer)->storage->name == name)
    return (*pointer)->storage;
  return std::make_shared<PointerStorage>(PointerStorage{name});
}

}  // namespace tir2cl::frontend
