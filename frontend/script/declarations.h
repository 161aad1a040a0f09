#pragma once

#include "frontend/script/call.h"

/// Where memories come into being. All of these throw ProgramError.
namespace tir2cl::frontend {

/// The entries of a shape or of strides. A quoted one may introduce variables.
Exprs evaluate_extents(Context& context, Nodes nodes);

/// Gives `buffer` the strides that the call's `layout=` means, and refuses a layout that is more than strides.
void apply_layout(const Call& call, Buffer& buffer);

/// Gives a parameter's storage the memory that `layout` describes.
void place_parameter(Context& context, Storage& storage, const Buffer& layout, const std::string& scope);

/// Gives symbolic sizes to a parameter that no buffer describes. `texel_bits` is that of an image array, if known.
void size_parameter(Context& context, Storage& storage, int64_t texel_bits = 0);

/// Makes and emits the memory of `storage`, in the scope that the storage names.
void allocate(Context& context, Storage& storage, const Buffer& layout);

/// A variable that can be assigned to: one private element.
View allocate_scalar(Context& context, std::string_view name, Type type);

/// Binds the declared variables among the shape, strides and offset of `formal` to those of `actual`.
void bind_layout(Context& context, const Buffer& formal, const Buffer& actual);

/// The storage that an allocation to `name` fills: that of an earlier `T.handle`, or a new one.
std::shared_ptr<Storage> storage_for(Context& context, const std::string& name);

}  // namespace tir2cl::frontend
