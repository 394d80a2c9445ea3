<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>nd4jrs</groupId>
    <artifactId>nd4j-cuda-rs-parent</artifactId>
    <version>${revision}</version>
  </parent>

  <artifactId>nd4j-cuda-rs-spark</artifactId>
  <description>An example of DL4J's Spark training, and its test</description>

  <properties>
    <classpath.include>test</classpath.include>
  </properties>

  <dependencies>
    <!-- These come first, to replace the older versions that dl4j-spark asks for. Its Spark fails on Java 17. -->
    <dependency>
      <groupId>org.scala-lang</groupId>
      <artifactId>scala-library</artifactId>
      <version>2.12.18</version>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-core_2.12</artifactId>
      <version>3.5.10</version>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-mllib_2.12</artifactId>
      <version>3.5.10</version>
    </dependency>
    <dependency>
      <groupId>org.deeplearning4j</groupId>
      <artifactId>deeplearning4j-core</artifactId>
      <version>${nd4j.version}</version>
    </dependency>
    <dependency>
      <groupId>org.deeplearning4j</groupId>
      <artifactId>dl4j-spark_2.12</artifactId>
      <version>1.0.0-M2</version>
    </dependency>
    <dependency>
      <groupId>nd4jrs</groupId>
      <artifactId>nd4j-cuda-rs-examples</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter-api</artifactId>
      <version>${junit.version}</version>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
