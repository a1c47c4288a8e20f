declare module "*yard.bash" {
  const script: string;
  export default script;
}
declare module "*yard.zsh" {
  const script: string;
  export default script;
}
declare module "*yard.fish" {
  const script: string;
  export default script;
}
