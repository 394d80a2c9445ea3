/** Ops that ND4J or DL4J build wrongly, where what was meant can still be seen. A class for each. */
package nd4jrs.corrections;
