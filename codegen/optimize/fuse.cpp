#include "codegen/optimize/passes.h"
namespace tir2cl::codegen {
ir::Function fuse_producers(ir::Function function, const Context&) { return function; }
}  // namespace tir2cl::codegen
