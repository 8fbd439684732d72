/** `text:NAME` is the bundled program web/src/NAME.js, as a string. */
declare module 'text:*' {
  const program: string;
  export default program;
}
