/** The kernels of a build of torch, as the matrix gives them. */
export interface Archs {
  sass: readonly string[];
  ptx: readonly string[];
}

/**
 * A line for the end of `torch/__init__.py` that makes PyPI's torch state another variant's archs. A release too old to
 * state any stays so. `torch.version.cuda` is left alone, because torchvision compares it with its own.
 */
export function archFlagsLine({ sass, ptx }: Archs): string {
  const flags = [...sass.map((arch) => `sm_${arch}`), ...ptx.map((arch) => `compute_${arch}`)];
  return `if hasattr(_C, "_cuda_getArchFlags"): _C._cuda_getArchFlags = lambda: "${flags.join(' ').replaceAll('.', '')}"`;
}
