<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>nd4jrs</groupId>
    <artifactId>nd4j-cuda-rs-parent</artifactId>
    <version>${revision}</version>
  </parent>

  <artifactId>nd4j-cuda-rs-words</artifactId>
  <description>A benchmark of Word2Vec and ParagraphVectors</description>

  <dependencies>
    <dependency>
      <groupId>nd4jrs</groupId>
      <artifactId>nd4j-cuda-rs-examples</artifactId>
      <version>${project.version}</version>
    </dependency>
    <!-- The exclusions bring hundreds of megabytes, mostly natives, that training does not reach. -->
    <dependency>
      <groupId>org.deeplearning4j</groupId>
      <artifactId>deeplearning4j-nlp</artifactId>
      <version>${nd4j.version}</version>
      <exclusions>
        <exclusion><groupId>org.datavec</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.deeplearning4j</groupId><artifactId>deeplearning4j-modelimport</artifactId></exclusion>
        <exclusion><groupId>com.github.vinhkhuc</groupId><artifactId>jfasttext</artifactId></exclusion>
        <exclusion><groupId>org.deeplearning4j</groupId><artifactId>deeplearning4j-ui-components</artifactId></exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
