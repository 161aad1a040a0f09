#pragma once

#include "frontend/script/context.h"

/// Images, and how tensors lie in them. All of these throw ProgramError.
namespace tir2cl::frontend {

inline bool is_texture_scope(std::string_view scope) { return contains(scope, "texture"); }

/// Works out the image of a memory from its shape. A temporary then takes the shape of its image.
void shape_texture(const Context& context, ir::MemoryNode& memory, const std::string& scope, bool is_parameter);

/// Gives a texture the shape of its image, which every temporary has.
void make_temporary_texture(ir::MemoryNode& memory);

/// Makes and emits the memory of `storage`.
void create_texture(Context& context, PointerStorage& storage, const NewTexture& texture, Type element);

/// The x, y, layer and channel of an element of a tensor, from one index for each axis of `shape`.
Exprs texel_of_indices(const ir::MemoryNode& texture, const Exprs& shape, const Exprs& indices);

/// The same from its flat index.
Exprs texel_of_element(const ir::MemoryNode& texture, Type type, const Expr& index, Location location);

/// Reports each store that named no channel, if more than channel 0 of its texture matters.
void check_channels(Context& context, const ir::Function& function);

}  // namespace tir2cl::frontend
