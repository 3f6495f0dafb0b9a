// The build joins the library's seventy modules in this one file, which loads several times as fast.
export { Composer, CST, isAlias, isMap, isScalar, Lexer, parseDocument, Parser } from 'yaml';
