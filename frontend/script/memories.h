#pragma once

#include "frontend/script/context.h"

/// Makes the `ir::Memory` that holds a buffer, with its scope and its shape. All of these throw ProgramError.
namespace tir2cl::frontend {

/// Gives `storage` a memory that holds `layout`, and emits nothing.
void make_memory(const Context& context, PointerStorage& storage, const Buffer& layout, ir::Scope scope,
                 std::string buffer_name = {});

/// Gives a parameter's storage the memory that `layout` describes.
void place_parameter(Context& context, PointerStorage& storage, const Buffer& layout, const std::string& scope);

/// Gives symbolic sizes to a parameter that no buffer describes. `texel_bits` is that of an image array, if known.
void size_parameter(Context& context, PointerStorage& storage, int64_t texel_bits = 0);

/// Makes and emits the memory of `storage`, in the scope that the storage names.
void allocate(Context& context, PointerStorage& storage, const Buffer& layout);

/// A variable that can be assigned to: one private element.
View allocate_scalar(Context& context, std::string_view name, Type type);

/// The storage that an allocation to `name` fills: that of an earlier `T.handle`, or a new one.
std::shared_ptr<PointerStorage> storage_for(Context& context, const std::string& name);

}  // namespace tir2cl::frontend
